# Times cv.glmnet at its default tolerance on a problem written by solvers.py.
suppressMessages(library(glmnet))
args <- commandArgs(trailingOnly = TRUE)
folder <- args[1]
runs <- as.integer(args[2])
n <- as.integer(args[3])
alpha <- as.numeric(args[4])
family <- args[5]
load <- function(name) {
  file <- file.path(folder, name)
  readBin(file, "double", file.size(file) / 8)
}
x <- matrix(load("x"), nrow = n)
y <- load("y")
if (family == "cox") y <- survival::Surv(y[1:n], y[-(1:n)])
lambda <- load("lambda")
folds <- load("folds")
options(warn = -1)
few <- seq_len(min(nrow(x), 100))
invisible(cv.glmnet(x[few, 1:5], y[few], family = family))  # loads the compiled code, untimed
seconds <- Inf
for (run in seq_len(runs)) {
  started <- Sys.time()
  fit <- cv.glmnet(x, y, family = family, alpha = alpha, lambda = lambda, foldid = folds)
  seconds <- min(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(as.vector(as.matrix(coef(fit$glmnet.fit))), file.path(folder, "coef"))
cat(seconds)

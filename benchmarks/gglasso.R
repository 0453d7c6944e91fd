# Times cv.gglasso at its default tolerance on a problem written by solvers.py.
suppressMessages(library(gglasso))
args <- commandArgs(trailingOnly = TRUE)
load <- function(name) {
  file <- file.path(args[1], name)
  readBin(file, "double", file.size(file) / 8)
}
y <- load("y")
x <- matrix(load("x"), nrow = length(y))
group <- (seq_len(ncol(x)) - 1) %/% as.integer(args[3]) + 1
lambda <- load("lambda")
folds <- load("folds")
seconds <- Inf
for (run in seq_len(as.integer(args[2]))) {
  started <- Sys.time()
  fit <- cv.gglasso(x, y, group, lambda = lambda, pred.loss = "L2", foldid = folds)
  seconds <- min(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(as.vector(coef(fit$gglasso.fit)), file.path(args[1], "coef"))
cat(seconds)

# Times grpreg's MCP or SCAD, with a group for each column, on a problem written by solvers.py.
suppressMessages(library(grpreg))
args <- commandArgs(trailingOnly = TRUE)
load <- function(name) {
  file <- file.path(args[1], name)
  readBin(file, "double", file.size(file) / 8)
}
folds <- load("folds")
x <- matrix(load("x"), nrow = length(folds))
y <- load("y")
family <- args[3]
shared <- list(x, group = seq_len(ncol(x)), penalty = paste0("gr", args[4]),
               gamma = as.numeric(args[5]), lambda = load("lambda"), fold = folds)
options(warn = -1)
seconds <- Inf
for (run in seq_len(as.integer(args[2]))) {
  started <- Sys.time()
  fit <- if (family == "cox") do.call(cv.grpsurv, c(shared, list(y = matrix(y, ncol = 2))))
         else do.call(cv.grpreg, c(shared, list(y = y, family = family)))
  seconds <- min(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(as.vector(fit$fit$beta), file.path(args[1], "coef"))
cat(seconds)

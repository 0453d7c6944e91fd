# What the R peers share: the problem that solvers.py wrote, and the stopwatch.
args <- commandArgs(trailingOnly = TRUE)
load <- function(name) {
  file <- file.path(args[1], name)
  readBin(file, "double", file.size(file) / 8)
}
folds <- load("folds")
x <- matrix(load("x"), nrow = length(folds))
y <- load("y")
lambda <- load("lambda")
options(warn = -1)

report <- function(cross_validate, coefficients) {
  seconds <- c()
  while (sum(seconds) < as.numeric(args[2])) {
    started <- Sys.time()
    fit <- cross_validate()
    seconds <- c(seconds, as.numeric(Sys.time() - started, units = "secs"))
  }
  writeBin(as.vector(as.matrix(coefficients(fit))), file.path(args[1], "coef"))
  cat(min(seconds))
}

# Times grpreg's MCP or SCAD, with a group for each column, on a problem written by solvers.py.
suppressMessages(library(grpreg))
source(file.path(commandArgs(trailingOnly = TRUE)[1], "peer.R"))
family <- args[3]
shared <- list(x, group = seq_len(ncol(x)), penalty = paste0("gr", args[4]),
               gamma = as.numeric(args[5]), lambda = lambda, fold = folds)
report(
  function() {
    if (family == "cox") do.call(cv.grpsurv, c(shared, list(y = matrix(y, ncol = 2))))
    else do.call(cv.grpreg, c(shared, list(y = y, family = family)))
  },
  function(fit) fit$fit$beta
)

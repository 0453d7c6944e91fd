# Times cv.gglasso at its default tolerance on a problem written by solvers.py.
suppressMessages(library(gglasso))
source(file.path(commandArgs(trailingOnly = TRUE)[1], "peer.R"))
group <- (seq_len(ncol(x)) - 1) %/% as.integer(args[3]) + 1
report(
  function() cv.gglasso(x, y, group, lambda = lambda, pred.loss = "L2", foldid = folds),
  function(fit) coef(fit$gglasso.fit)
)

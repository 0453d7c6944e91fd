# Times cv.glmnet at its default tolerance on a problem written by solvers.py.
suppressMessages(library(glmnet))
source(file.path(commandArgs(trailingOnly = TRUE)[1], "peer.R"))
alpha <- as.numeric(args[3])
family <- args[4]
if (family == "cox") y <- survival::Surv(head(y, nrow(x)), tail(y, nrow(x)))
few <- seq_len(min(nrow(x), 100))
invisible(cv.glmnet(x[few, 1:5], y[few], family = family))  # loads the compiled code, untimed
report(
  function() cv.glmnet(x, y, family = family, alpha = alpha, lambda = lambda, foldid = folds),
  function(fit) coef(fit$glmnet.fit)
)

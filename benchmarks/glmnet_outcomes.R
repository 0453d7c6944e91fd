# Times cv.glmnet for several classes, and for Cox with strata or start-stop rows.
suppressMessages(library(glmnet))
source(file.path(commandArgs(trailingOnly = TRUE)[1], "peer.R"))
kind <- args[3]
y <- matrix(y, nrow = nrow(x))
outcome <- switch(kind,
  strata = stratifySurv(survival::Surv(y[, 1], y[, 2]), y[, 3]),
  "start-stop" = survival::Surv(y[, 1], y[, 2], y[, 3]),
  factor(y)
)
family <- if (is.factor(outcome)) "multinomial" else "cox"
type <- if (kind == "grouped classes") "grouped" else "ungrouped"
invisible(glmnet(x[, 1:3], outcome, family = family, nlambda = 3))  # loads the code, untimed
report(
  function() cv.glmnet(x, outcome, family = family, type.multinomial = type, lambda = lambda, foldid = folds),
  function(fit) 0
)

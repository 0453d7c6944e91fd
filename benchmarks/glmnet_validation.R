# Times one resample of a validation on glmnet, as the mean of several: tune, refit and predict.
suppressMessages(library(glmnet))
source(file.path(commandArgs(trailingOnly = TRUE)[1], "peer.R"))
family <- args[3]
count <- as.integer(args[4])
if (family == "cox") y <- survival::Surv(head(y, nrow(x)), tail(y, nrow(x)))
few <- seq_len(min(nrow(x), 100))
invisible(cv.glmnet(x[few, 1:5], y[few], family = family))  # loads the compiled code, untimed
set.seed(1)
started <- Sys.time()
for (resample in seq_len(count)) {
  rows <- sample(nrow(x), replace = TRUE)
  fit <- cv.glmnet(x[rows, ], y[rows], family = family, foldid = sample(folds)[rows])
  predict(fit, x, s = "lambda.min")
}
cat(as.numeric(Sys.time() - started, units = "secs") / count)

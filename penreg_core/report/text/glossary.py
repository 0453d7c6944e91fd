"""Plain definitions, which the Glossary page lists and the controls' help quotes."""

GLOSSARY = {
    "Bias and variance": (
        "Bias is how far an estimate is off on average; variance is how much it changes from "
        "one sample to the next."
    ),
    "Bootstrap": (
        "Drawing patients from your data with replacement, many times, to see how much a "
        "result depends on the sample."
    ),
    "Calibration": (
        "Whether predictions match what happens: of those given a 20% risk, about 20% should "
        "have the event."
    ),
    "Competing event": (
        "Something that rules the event out, such as death before a relapse. Taking it for "
        "censoring overstates every risk."
    ),
    "Condition number": (
        "The largest singular value of the predictors over the smallest. The higher it is, "
        "the more they overlap."
    ),
    "Confounding": (
        "A third variable that goes with both a predictor and the outcome, and so lends the "
        "predictor its effect."
    ),
    "Constraint": (
        "A limit that you put on coefficients, such as that a dose's effect cannot be negative."
    ),
    "Correlation": "How closely two variables move together, from −1 to 1.",
    "Cross-validation": (
        "Splitting the patients into folds, and predicting each fold from a model fitted "
        "to the others."
    ),
    "Deviance": "The misfit of a yes/no, count or survival model. Lower is better.",
    "Event": (
        "What a yes/no or survival model predicts, such as death. A patient whose follow-up "
        "ends without it is censored."
    ),
    "Exposure": "The time for which a count was watched. With it, the model predicts a rate.",
    "Highly adaptive lasso": (
        "A lasso on many small steps or bends, which together can follow a curve."
    ),
    "Holm's adjustment": (
        "Raises p-values so that, among many tests, the chance of any false finding stays at 5%."
    ),
    "Horizon": "The time by which a survival model's risk is stated.",
    "Imputation": (
        "Filling in missing values. Multiple imputation draws several likely values for "
        "each, to keep their uncertainty."
    ),
    "Information criteria": (
        "AIC, BIC and GCV: a model's misfit to all the rows, plus a charge for its size."
    ),
    "Interaction": "A term that lets the effect of one predictor depend on another.",
    "Likelihood": "How well each possible value of a coefficient explains the data.",
    "MSE": "The mean squared error of the predictions. Its square root is the typical miss.",
    "Nested cross-validation": (
        "Cross-validation of the whole recipe: the tuning is redone inside each outer "
        "training set, so that it cannot flatter the result."
    ),
    "Noise": "The part of the outcome that no predictor explains.",
    "One-SE rule": (
        "Taking the strongest penalty whose error is within one standard error of the "
        "lowest. The model is simpler, and predicts nearly as well."
    ),
    "Optimism": (
        "How much better a model looks on the patients that it was fitted to than on new ones."
    ),
    "Out-of-bag": "Measured on the patients whom a bootstrap resample happened to leave out.",
    "Outcome": "What the model predicts.",
    "Outlier": "A value far from the rest, often a mistake.",
    "p-value": "How often a predictor with no effect would look at least this strong.",
    "Penalty": (
        "A charge for large coefficients, added to the misfit. It trades a little bias for "
        "less variance."
    ),
    "Predictor": (
        "A column that the model predicts from. It enters as one term, or as several for a "
        "category or a curve."
    ),
    "Prior": (
        "What is believed about a coefficient before the data. Times the likelihood, it "
        "gives the posterior."
    ),
    "Replicate": "One synthetic data set in a simulation. More of them give narrower intervals.",
    "Sample": "One random draw of people. Another draw gives somewhat different results.",
    "Seed": "The number that fixes every random choice, so that a result can be repeated exactly.",
    "Selective inference": (
        "Tests that allow for the same data having chosen which predictors to test."
    ),
    "Sparse": "With most effects exactly zero. Dense is the opposite.",
    "Strata": (
        "Groups that each have a baseline hazard of their own, and share the hazard ratios. Use "
        "them for a centre, or for a predictor whose hazards are not proportional."
    ),
    "Subgroup": (
        "Patients who share something, such as sex or centre. A model can do well overall "
        "and badly for one group."
    ),
    "Tied times": (
        "Events recorded at the same time. Efron's way of handling them is the more "
        "accurate; Breslow's matches some other programs."
    ),
    "Well-posed": (
        "Hadamard's name for a problem whose answer exists, is unique, and moves little when "
        "the data do."
    ),
    "λ": (
        "The penalty's strength. A larger λ shrinks the coefficients more; zero is "
        "ordinary regression."
    ),
    "ψ": "What a penalty charges for one coefficient, before it is multiplied by λ.",
    "σ": (
        "Huber's threshold, in units of a coefficient per SD. Below it the penalty is "
        "ridge's, and beyond it the lasso's."
    ),
}


def help_on(*terms: str, also: str = "") -> str:
    """A control's help, in Markdown."""
    return "\n\n".join(filter(None, [*(f"**{term}.** {GLOSSARY[term]}" for term in terms), also]))

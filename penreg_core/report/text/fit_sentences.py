"""What a fit shows, for these data."""

from itertools import chain

import numpy as np

from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats
from penreg_core.models.cvxpy_check import CvxpyCheck
from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
from penreg_core.penalties.relaxed import LassoRefit, RelaxedLasso, lacks_refit
from penreg_core.penalties.total_variation import TotalVariation
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.report.text.data_sentences import constraint_texts
from penreg_core.report.text.wording import listed, number, percent, setting
from penreg_core.resampling.error_curves import best_curve, is_cut_off
from penreg_core.tables.questions import count_of


def paths_sentence(fits: Fits, model: Model) -> str:
    size = np.abs(model.coef_per_sd)
    kept = np.count_nonzero(size)
    start = f"At λ = {number(model.strength)},"
    if not kept:
        return f"{start} every coefficient is zero: the model is the mean alone."
    if model.sigma is not None:
        sigma = f"σ = {number(model.sigma)}"
        if beyond := fits.standing_out(model):
            verb = "stands" if len(beyond) == 1 else "stand"
            return (
                f"{start} {listed(beyond)} {verb} out beyond {sigma}; Huber shrinks the rest "
                f"but does not drop them."
            )
        return f"{start} no term stands out beyond {sigma}, so Huber gives the same fit as ridge."
    if model.has_own_terms:
        return f"{start} {kept:,} of the {size.size:,} basis functions are in the model."
    strongest = [model.names[j] for j in np.argsort(-size)[: min(kept, 3)]]
    share = f"{kept:,} of {count_of(size.size, 'term')} {'is' if kept == 1 else 'are'} in the model"
    return f"{start} {share}, led by {listed(strongest)}."


def curve_sentence(model: Model) -> str:
    cv, family = model.cv, model.family
    own = f"{family.words.error.shown} {number(model.cv_error)}"
    if cv.lambdas.size == 1:
        return f"Only λ = {number(model.strength)} was tried ({own})."
    start = (
        f"This fit, at λ = {number(model.strength)}, has {own}. "
        if model.index != cv.index_min
        else ""
    )
    # AIC and its like may settle on another σ than the one with the lowest error.
    is_best = best_curve(cv.curves).penalty == cv.penalty
    lowest = (
        f"{start}{'The' if is_best else f'With {setting(cv.penalty)}, the'} error is lowest at λ "
        f"= {number(cv.lambda_min)} "
        f"({family.words.error.shown} {number(family.shown_error(cv.mean.min()))})"
    )
    if cv.lambda_min == cv.lambdas.max():
        return f"{lowest}, the strongest penalty tried: no weaker one did better."
    if cv.lambda_min == cv.lambdas.min() and cv.lambda_min > 0:
        if is_cut_off(cv) or cv.lambdas.size < 100:
            return f"{lowest}, the weakest penalty tried: a smaller λ may do better."
        return f"{lowest}, where it has levelled off: a smaller λ would change little."
    return f"{lowest}, and is within one standard error of that up to λ = {number(cv.lambda_1se)}."


def map_sentence(model: Model) -> str:
    curves, parameter = model.cv.curves, model.penalty.parameter
    assert parameter is not None
    cv = best_curve(curves)
    reach = cv.mean.min() + cv.se[cv.index_min]
    close = sum(curve.mean.min() <= reach for curve in curves)
    symbol = parameter.symbol
    start = f"The error is lowest at {setting(cv.penalty)} and λ = {number(cv.lambda_min)}"
    if model.sigma is not None and cv.penalty == curves[-1].penalty:
        start += " (the smallest σ tried, and so the nearest to lasso)"
    elif model.sigma is not None and cv.penalty == curves[0].penalty:
        start += " (the largest σ tried, and so the nearest to ridge)"
    other = (
        f" The rule chose {setting(model.penalty)} instead." if cv.penalty != model.penalty else ""
    )
    if close == len(curves):
        return f"{start}, but every {symbol} tried comes within one standard error of it.{other}"
    return f"{start}; {close} of {len(curves)} values of {symbol} come within one SE of it.{other}"


def fitted_sentence(fits: Fits, model: Model, fitted: Floats) -> str:
    y, weights = fits.design.y, fits.design.weights
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    explained = 1 - np.average((y - fitted) ** 2, weights=weights) / variance
    held_out = 1 - model.cv_error**2 / variance
    return (
        f"The model explains {percent(max(explained, 0))} of the variance in the rows that "
        f"it was fitted to, and {percent(held_out) if held_out > 0 else 'none'} in held-out rows."
    )


def residual_sentence(fits: Fits, fitted: Floats) -> str:
    residual = fits.design.y - fitted
    low, high = np.quantile(residual, [0.025, 0.975])
    start = f"95% of the residuals lie between {number(low)} and {number(high)}"
    lower, upper = np.array_split(residual[np.argsort(fitted)], 2)
    if np.ptp(fitted) > 0 and lower.size >= 20 and lower.std() > 0:
        ratio = upper.std() / lower.std()
        if not 2 / 3 < ratio < 1.5:
            return f"{start}, and they spread more at {'high' if ratio > 1 else 'low'} predictions."
    return f"{start}."


def meaning_sentence(fits: Fits, model: Model) -> str:
    """How to read the table of coefficients."""
    if model.has_own_terms:
        return (
            "These are the basis functions in the model. Its curves are the easier way to read it."
        )
    ratio, recipe = fits.family.words.ratio, fits.design.recipe
    affected = fits.family.affected(fits.design.outcome, fits.design.kind)
    sentence = (
        f"Each coefficient is the change in {fits.design.outcome} for one unit of its term, the "
        "others held fixed. Per SD puts the terms on one scale."
        if fits.family.is_linear
        else f"Each {ratio} multiplies the {ratio.split()[0]} of {affected} for one unit of its "
        "term, the others held fixed; 1 means no effect. The coefficient is its logarithm."
    )
    shared = [each.name for each in (*recipe.splined, *chain(*recipe.interactions))]
    return sentence + (
        f" That does not hold for {listed(list(dict.fromkeys(shared)))}: a spline's or an "
        "interaction's terms mean something only together, so do not report one as the effect."
        if shared
        else ""
    )


def truth_sentence(model: Model, truth: Floats) -> str:
    miss = number(float(np.sqrt(np.mean((model.coef - truth) ** 2))))
    start = f"In these synthetic data the estimates miss the true coefficients by {miss} on average"
    if model.penalty.shape.l1 == 0:
        return f"{start} (root mean square)."
    kept, real = model.coef != 0, truth != 0
    return (
        f"{start} (root mean square); the model keeps {np.sum(kept & real):,} of {real.sum():,} "
        f"real effects and {np.sum(kept & ~real):,} of {np.sum(~real):,} that are truly zero."
    )


def imputation_sentence(model: Model, by_copy: Floats) -> str:
    spread = np.ptp(by_copy, axis=0) * model.path.column_sd
    j = int(np.argmax(spread))
    return (
        f"Across the {len(by_copy)} imputations {model.names[j]} varies most, from "
        f"{number(by_copy[:, j].min())} to {number(by_copy[:, j].max())} in its own units."
    )


def cvxpy_sentence(check: CvxpyCheck) -> str:
    gaps = (
        f"The largest difference is {check.coef_difference:.1e} in a coefficient and "
        f"{check.prediction_difference:.1e} in a prediction, on the standardised scale. "
        f"Objective: {check.objective:.12g} here, {check.cvxpy_objective:.12g} in CVXPY."
    )
    if check.is_local:
        gaps += (
            " This penalty is not convex, so CVXPY solved the weighted lasso that touches it at "
            "this fit. That checks a stationary point, and not that none is lower."
        )
    if not check.agrees:
        return f"CVXPY found a lower objective. {gaps}"
    if check.coef_difference > 1e-3:
        return (
            f"CVXPY's coefficients differ, as near-copies allow, but its fit is no better. {gaps}"
        )
    return f"CVXPY agrees. {gaps}"


def no_classical_table(fits: Fits) -> str:
    design = fits.design
    if fits.prepared.constraints or (design.weights is not None and not fits.family.is_linear):
        return (
            "No p-values are given: the usual ones do not hold with these constraints or weights."
        )
    if design.has_dependent_rows:
        return "No p-values are given: they would treat a patient's rows as independent."
    if design.recipe.incomplete:
        return "No p-values are given: they would treat filled-in values as measured."
    return (
        "No p-values are given: least squares fits exactly or has no single answer here. Of the "
        "best fits, the one with the smallest coefficients is shown."
    )


def model_notes(fits: Fits, model: Model) -> list[str]:
    """What is particular to one method's table."""
    penalty = model.penalty
    if isinstance(penalty, LeastSquares):
        return [] if fits.classical_table else [no_classical_table(fits)]
    notes = ["These coefficients were shrunk or selected, so they have no ordinary p-values."]
    if isinstance(penalty, RelaxedLasso | LassoRefit) and lacks_refit(
        fits.splits.whole, model.strength
    ):
        notes.insert(
            0,
            (
                "These are the lasso's own coefficients: its terms separate the outcome, so no "
                "refit exists."
            ),
        )
    if isinstance(penalty, TotalVariation):
        order = listed([model.cv.path.names[j] for j in penalty.chain(model.cv.path.names)], 10)
        notes.insert(
            0,
            (
                f"Neighbours are pulled to equal coefficients per SD in the order {order}. That "
                f"makes sense only if the order means something, as weeks or doses do."
            ),
        )
    return notes


def fit_notes(fits: Fits, model: Model | None = None) -> list[str]:
    """What a reader of the coefficients has to know: of one model's, or of all."""
    notes = [
        f"{listed(group)} are exactly dependent (the same column in other units), so the data "
        "cannot say how their effect is shared."
        for group in fits.copies[:5]
    ]
    if len(fits.copies) > 5:
        notes.append(f"There are {len(fits.copies) - 5:,} more such groups.")
    for cv in [model.cv] if model else fits.by_name.values():
        if isinstance(cv.penalty, AdaptiveLasso) and cv.penalty.initial == "ridge":
            notes.append(
                "The adaptive lasso's weights come from a ridge fit at "
                f"λ = {number(cv.penalty.ridge_lambda)}."
            )
    if stated := constraint_texts(fits.design):
        notes.append(f"The coefficients are confined to the set C: {listed(stated, 12)}.")
    notes += [fits.no_plain_fit] if fits.no_plain_fit else []
    return notes + (fits.learnt.definitions() if fits.learnt else [])

"""Cross-validation over λ jointly with a penalty's own parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from penreg_core.common import Floats, Progress, no_progress, portion
from penreg_core.errors import AccuracyError, InputError
from penreg_core.models.path import (
    N_LAMBDAS,
    Path,
    as_far_as_exact,
    check_lambdas,
    lambda_grid,
    path_of,
)
from penreg_core.outcomes.family import Family
from penreg_core.penalties.catalogue import check_penalty
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.constraints import Bound
from penreg_core.problems.dataset import encode_labels, make_dataset
from penreg_core.problems.standardise import Standardised
from penreg_core.resampling.criteria import Criteria, best_by, criteria_of
from penreg_core.resampling.error_curves import Curve, best_curve, hasty_length, is_cut_off, joined
from penreg_core.resampling.fold_errors import Job, error_curves
from penreg_core.resampling.folds import FoldPlan, folds_from_labels
from penreg_core.resampling.splits import Splits
from penreg_core.solvers.threads import one_thread
from penreg_core.tables.design.restrictions import LinearConstraint

Rule = Literal["min", "1se", "aic", "bic", "gcv", "lcurve"]
RULES: dict[Rule, str] = {
    "min": "Lowest error",
    "1se": "Simplest within one SE",
    "aic": "AIC",
    "bic": "BIC",
    "gcv": "GCV",
    "lcurve": "L-curve corner",
}
CV_RULES = ("min", "1se")  # the others judge the fit to all the rows

_EXTENSION = 25
_MAX_EXTENSIONS = 6
_HASTY_MARGIN = 5  # to take up a path again costs more than a few λ too many


@dataclass(frozen=True)
class CrossValidation(Curve):
    """The best curve, with its fit to all rows and the curves that it was chosen from."""

    path: Path
    curves: tuple[Curve, ...]
    criteria: Criteria | None = None  # if one of them was the rule

    @property
    def has_choice(self) -> bool:
        return self.lambdas.size * len(self.curves) > 1

    @property
    def haste(self) -> int | None:
        """Where a search that stops early would end, if that makes the same choice."""
        length = None if self.criteria else hasty_length(self.curves)
        return length if length and self.index_min < length <= N_LAMBDAS else None

    def index(self, rule: Rule) -> int:
        if check_rule(rule) in CV_RULES:
            return self.index_min if rule == "min" else self.index_1se
        if self.criteria is None:
            raise InputError(f"Pass rule={rule!r} to cross_validate to choose λ by it.")
        return self.criteria.index(rule)


def cross_validate(
    X: ArrayLike,
    y: ArrayLike,
    penalty: Penalty | str,
    lambdas: ArrayLike | None = None,
    family: Family | str = "gaussian",
    folds: int | str | ArrayLike = 10,
    *,
    repeats: int = 1,
    groups: ArrayLike | None = None,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    lower: Bound = None,
    upper: Bound = None,
    constraints: Sequence[LinearConstraint] = (),
    rule: Rule = "min",
    strata: ArrayLike | None = None,
) -> CrossValidation:
    """Choose λ, and the penalty's parameter, by held-out mean squared error or deviance.

    `folds` is a number, "loo", or one label a row. Rows with the same label in `groups` share a
    fold. Scaling and adaptive weights are learnt again in every training set. See `fit_path`
    for the objective. With a `rule` of "aic", "bic", "gcv" or "lcurve", that chooses the
    parameter instead, and `index(rule)` gives its λ.
    """
    data = make_dataset(
        X, y, sample_weight, penalty_factor, family, exposure, lower, upper, constraints, strata
    )
    if groups is not None:
        data = replace(data, patients=encode_labels(groups, len(data.y), "groups"))
    if np.ndim(folds) == 0:
        plan = FoldPlan(cast(int, folds), repeats, seed)
        assigned = plan.deal(data.observed)
    elif repeats != 1:
        raise InputError("Given fold labels cannot be repeated; give a number of folds instead.")
    else:
        assigned = folds_from_labels(folds, len(data.y), data.patients)
    with one_thread():
        (result,) = tune(
            Splits(data, assigned), [check_penalty(penalty)], [check_lambdas(lambdas)], rule
        )
    return replace(result, path=result.path.for_frame(X))


def tune(
    splits: Splits,
    penalties: Sequence[Penalty],
    lambdas: Sequence[Floats | None],
    rule: Rule = "min",
    progress: Progress = no_progress,
    haste: int | None = None,
) -> list[CrossValidation]:
    """Cross-validate several penalties on the same splits, each on its own λ (None: automatic).

    With `haste`, a search stops at its `hasty_length`, and that number is a guess at it.
    """
    check_rule(rule)
    own = [splits.for_penalty(penalty) for penalty in penalties]
    kinds = list(dict.fromkeys(own))
    results: dict[int, CrossValidation] = {}
    for number, shared in enumerate(kinds):
        together = [k for k, each in enumerate(own) if each is shared]
        share = portion(progress, number / len(kinds), (number + 1) / len(kinds))
        tuned = _tune(
            shared,
            [penalties[k] for k in together],
            [lambdas[k] for k in together],
            rule,
            share,
            haste,
        )
        results.update(zip(together, tuned, strict=True))
    progress(1.0)
    return [results[k] for k in range(len(penalties))]


def _tune(
    splits: Splits,
    penalties: list[Penalty],
    lambdas: list[Floats | None],
    rule: Rule,
    progress: Progress,
    haste: int | None,
) -> list[CrossValidation]:
    grids = [
        [
            Job(candidate, lambda_grid(penalty, candidate, splits.whole, given), given is None)
            for candidate in penalty.candidates(splits.whole, splits.training_rows)
        ]
        for penalty, given in zip(penalties, lambdas, strict=True)
    ]
    share = portion(progress, 0.0, 0.8)
    if haste:
        curves = [_hastily(splits, grid, haste, share) for grid in grids]
    else:
        curves = error_curves(splits, grids, share)

    # An automatic grid grows downwards for as long as the error is still falling at its end.
    # Under separation a likelihood improves for ever, so for those it grows only once.
    growing = [k for k, given in enumerate(lambdas) if given is None]
    for round_ in range(_MAX_EXTENSIONS if splits.whole.is_quadratic else 1):
        size = N_LAMBDAS + round_ * _EXTENSION
        growing = [
            k
            for k in growing
            if curves[k][0].lambdas.size == size and is_cut_off(best_curve(curves[k]))
        ]
        if not growing:
            break
        grids = [
            [Job(each.penalty, _continued(each.lambdas), False) for each in curves[k]]
            for k in growing
        ]
        start = 1 - 0.2 * 0.5**round_
        tails = _where_exact(splits, grids, portion(progress, start, (1 + start) / 2))
        for k, tail in zip(growing, tails, strict=True):
            if tail:
                curves[k] = [joined(*pair) for pair in zip(curves[k], tail, strict=True)]
    pairs = zip(curves, lambdas, strict=True)
    return [_choose(splits, tried, rule, given is None, progress) for tried, given in pairs]


def _hastily(splits: Splits, grid: list[Job], guess: int, progress: Progress) -> list[Curve]:
    size = max(guess + _HASTY_MARGIN, N_LAMBDAS // 4)
    head = [job._replace(lambdas=job.lambdas[:size]) for job in grid]
    (curves,) = error_curves(splits, [head], progress)
    while not (length := hasty_length(curves)):
        if not curves[0].lambdas.size == size < grid[0].lambdas.size:
            return curves
        more = [job._replace(lambdas=job.lambdas[size : size + _EXTENSION]) for job in grid]
        (tail,), size = _where_exact(splits, [more], progress), size + _EXTENSION
        if not tail:
            return curves
        curves = [joined(*pair) for pair in zip(curves, tail, strict=True)]
    return [curve.first(length) for curve in curves]


def _where_exact(splits: Splits, grids: list[list[Job]], progress: Progress) -> list[list[Curve]]:
    """A penalty for which double precision goes no further gets no curves, and stops no other."""
    try:
        return error_curves(splits, grids, progress)
    except AccuracyError:
        if len(grids) == 1:
            return [[]]
        return [_where_exact(splits, [grid], progress)[0] for grid in grids]


def _choose(
    splits: Splits, tried: list[Curve], rule: Rule, is_automatic: bool, progress: Progress
) -> CrossValidation:
    """The best value of the parameter by the rule, and its fit to all the rows."""

    def finish(lambdas: Floats) -> CrossValidation:
        curves = [curve.first(lambdas.size) for curve in tried]
        best, criteria = best_curve(curves), None
        if rule not in CV_RULES:
            # Only σ traces an L-curve; another parameter keeps its cross-validated value.
            rivals = curves if rule != "lcurve" or best.penalty.shape.sigma < np.inf else [best]
            judged = judge(splits.whole, rivals, portion(progress, 1.0, 1.0))
            winner = best_by(rule, judged)
            best, criteria = rivals[winner], judged[winner]
        n_inputs = splits.data.X.shape[1]
        path = path_of(
            splits.whole, best.penalty, best.lambdas, splits.steps, n_inputs, splits.is_inner
        )
        splits.lighten()
        return CrossValidation(**vars(best), path=path, curves=tuple(curves), criteria=criteria)

    return as_far_as_exact(finish, best_curve(tried).lambdas, is_automatic)


def judge(whole: Standardised, curves: Sequence[Curve], progress: Progress) -> list[Criteria]:
    """The criteria along each curve's grid, from the fit to all the rows."""
    judged = []
    for number, curve in enumerate(curves):
        progress(number / len(curves))
        judged.append(criteria_of(whole, curve.penalty, curve.lambdas))
    return judged


def check_rule(rule: str) -> str:
    if rule not in RULES:
        raise InputError(f"The rule is one of {', '.join(RULES)}; got {rule!r}.")
    return rule


def _continued(lambdas: Floats) -> Floats:
    return lambdas[-1] * (lambdas[-1] / lambdas[-2]) ** np.arange(1, _EXTENSION + 1)

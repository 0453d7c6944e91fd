"""Cross-validation over λ jointly with a penalty's own parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from penreg_core.common import Floats, Progress, no_progress, portion
from penreg_core.errors import AccuracyError, InputError
from penreg_core.models.dataset import make_dataset
from penreg_core.models.path import Path, check_lambdas, lambda_grid, path_of, solve_in_any_order
from penreg_core.models.penalties import Penalty, check_penalty
from penreg_core.selection.folds import FoldPlan, folds_from_labels
from penreg_core.selection.splits import Splits

Rule = Literal["min", "1se"]
RULES: dict[Rule, str] = {"min": "Lowest error", "1se": "Simplest within one SE"}

# Errors this close are ties, which rounding (and so a change of units) must not decide.
_TIE = 1e-9
# A curve that falls by less than this share over its last stretch has levelled off.
_LEVEL = 1e-4
_STRETCH = 12
_EXTENSION = 25
_MAX_EXTENSIONS = 6


@dataclass(frozen=True)
class Curve:
    """Cross-validated mean squared error along λ, at one value of the penalty's parameter."""

    penalty: Penalty
    lambdas: Floats
    mean: Floats
    se: Floats
    violation: float  # the worst in any fold

    @property
    def index_min(self) -> int:
        return self._largest_lambda_under(self.mean.min())

    @property
    def index_1se(self) -> int:
        return self._largest_lambda_under(self.mean[self.index_min] + self.se[self.index_min])

    @property
    def lambda_min(self) -> float:
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        return float(self.lambdas[self.index_1se])

    def index(self, rule: Rule) -> int:
        return self.index_min if check_rule(rule) == "min" else self.index_1se

    def _largest_lambda_under(self, error: float) -> int:
        return int(np.argmax(np.where(self.mean <= error * (1 + _TIE), self.lambdas, -1.0)))


@dataclass(frozen=True)
class CrossValidation(Curve):
    """The best curve, with its fit to all rows and the curves that it was chosen from."""

    path: Path
    curves: tuple[Curve, ...]


def cross_validate(
    X: ArrayLike,
    y: ArrayLike,
    penalty: Penalty | str,
    lambdas: ArrayLike | None = None,
    family: str = "gaussian",
    folds: int | str | ArrayLike = 10,
    *,
    repeats: int = 1,
    groups: ArrayLike | None = None,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
) -> CrossValidation:
    """Choose λ, and the penalty's parameter, by held-out mean squared error.

    `folds` is a number, "loo", or one label a row. Rows with the same label in `groups` share a
    fold. Scaling and adaptive weights are learnt again in every training set. See `fit_path`
    for the objective.
    """
    data = make_dataset(X, y, sample_weight, penalty_factor, family)
    if np.ndim(folds) == 0:
        assigned = FoldPlan(folds, repeats, seed).draw(len(data.y), groups)  # type: ignore[arg-type]
    elif repeats != 1:
        raise InputError("Given fold labels cannot be repeated; give a number of folds instead.")
    else:
        assigned = folds_from_labels(folds, len(data.y), groups)
    (result,) = tune(Splits(data, assigned), [check_penalty(penalty)], [check_lambdas(lambdas)])
    return replace(result, path=result.path.for_frame(X))


def tune(
    splits: Splits,
    penalties: Sequence[Penalty],
    lambdas: Sequence[Floats | None],
    progress: Progress = no_progress,
) -> list[CrossValidation]:
    """Cross-validate several penalties on the same splits, each on its own λ (None: automatic)."""
    loss = splits.whole.loss
    grids = [
        [
            (candidate, lambda_grid(penalty, candidate, loss, given))
            for candidate in penalty.candidates(loss, splits.training_rows)
        ]
        for penalty, given in zip(penalties, lambdas, strict=True)
    ]
    curves = _evaluate(splits, grids, portion(progress, 0.0, 0.8))

    # An automatic grid grows downwards for as long as the error is still falling at its end.
    growing = [k for k, given in enumerate(lambdas) if given is None]
    for round_ in range(_MAX_EXTENSIONS):
        growing = [k for k in growing if is_cut_off(_best(curves[k]))]
        if not growing:
            break
        grids = [
            [(curve.penalty, _continued(curve.lambdas)) for curve in curves[k]] for k in growing
        ]
        start = 1 - 0.2 * 0.5**round_
        try:
            tails = _evaluate(splits, grids, portion(progress, start, (1 + start) / 2))
        except AccuracyError:
            break  # double precision goes no further; the curves so far are exact
        for k, tail in zip(growing, tails, strict=True):
            curves[k] = [_joined(*pair) for pair in zip(curves[k], tail, strict=True)]

    results = []
    for family in curves:
        best = _best(family)
        path = path_of(splits.whole, best.penalty, best.lambdas, splits.data.names)
        results.append(CrossValidation(**vars(best), path=path, curves=tuple(family)))
    progress(1.0)
    return results


def is_cut_off(curve: Curve) -> bool:
    """Whether the error is still falling at the small end of a decreasing grid."""
    mean = curve.mean
    if mean.size <= _STRETCH or mean[-1] < 1e-14 * mean[0]:
        return False
    return bool(mean[-1] < mean[-2] and mean[-1] < mean[-_STRETCH] * (1 - _LEVEL))


def check_rule(rule: str) -> str:
    if rule not in RULES:
        raise InputError(f"The rule is 'min' or '1se'; got {rule!r}.")
    return rule


def _evaluate(
    splits: Splits, grids: list[list[tuple[Penalty, Floats]]], progress: Progress
) -> list[list[Curve]]:
    """Folds are the outer loop, so that every penalty shares a fold's decomposition."""
    jobs = [job for grid in grids for job in grid]
    errors = [np.empty((splits.count, lambdas.size)) for _, lambdas in jobs]
    violations = [np.empty((splits.count, lambdas.size)) for _, lambdas in jobs]
    for fold, split in enumerate(splits):
        for k, (penalty, lambdas) in enumerate(jobs):
            progress((fold + k / len(jobs)) / splits.count)
            coef, violations[k][fold] = solve_in_any_order(split.training.loss, penalty, lambdas)
            errors[k][fold] = split.error(coef)
    curves = (
        Curve(penalty, lambdas, *_summarise(error, splits.shares), float(violation.max()))
        for (penalty, lambdas), error, violation in zip(jobs, errors, violations, strict=True)
    )
    return [[next(curves) for _ in grid] for grid in grids]


def _summarise(errors: Floats, shares: list[Floats]) -> tuple[Floats, Floats]:
    """Repeats are averaged. They reuse the same rows, so they do not shrink the SE."""
    mean, variance, start = np.zeros(errors.shape[1]), np.zeros(errors.shape[1]), 0
    unit = errors.max() or 1.0  # squared errors of squares can overflow
    for share in shares:
        repeat = errors[start : start + share.size] / unit
        centre = share @ repeat
        mean += centre
        variance += share @ (repeat - centre) ** 2 / (share.size - 1)
        start += share.size
    return unit * mean / len(shares), unit * np.sqrt(variance / len(shares))


def _best(curves: list[Curve]) -> Curve:
    lowest = min(curve.mean.min() for curve in curves)
    return next(curve for curve in curves if curve.mean.min() <= lowest * (1 + _TIE))


def _continued(lambdas: Floats) -> Floats:
    return lambdas[-1] * (lambdas[-1] / lambdas[-2]) ** np.arange(1, _EXTENSION + 1)


def _joined(head: Curve, tail: Curve) -> Curve:
    return Curve(
        head.penalty,
        np.concatenate([head.lambdas, tail.lambdas]),
        np.concatenate([head.mean, tail.mean]),
        np.concatenate([head.se, tail.se]),
        max(head.violation, tail.violation),
    )

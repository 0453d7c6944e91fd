"""The bootstrap of a whole procedure, by patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from penreg_core.common import Floats, at_intervals
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.draws import Draw, over_resamples
from penreg_core.resampling.procedure import Procedure, Trained
from penreg_core.resampling.refitting import refit


@dataclass(frozen=True)
class Bootstrap:
    """Methods are in the procedures' order. The errors end with the mean alone."""

    coef: (
        Floats  # (replicates, methods, intercepts + terms); NaN for a method with terms of its own
    )
    errors: Floats  # (replicates, methods + 1): the out-of-bag mean squared error or deviance
    failures: tuple[str, ...]

    @property
    def replicates(self) -> int:
        return len(self.errors)


def percentile_interval(values: Floats) -> Floats:
    """The 95% interval over the first axis."""
    return np.quantile(values, [0.025, 0.975], axis=0)


def bootstrap(
    data: Dataset, procedures: Sequence[Procedure], replicates: int
) -> Iterator[Bootstrap]:
    """Yields the results so far, from time to time and at the end."""
    width = len(data.family.intercept_names(data.y)) + len(data.family.term_names(data.names))
    draws = over_resamples(data, procedures[0].plan.seed, replicates, len(procedures) * width)
    coef = np.empty((replicates, len(procedures), width))
    errors, done, failures = np.empty((replicates, len(procedures) + 1)), 0, list[str]()
    for result, is_due in at_intervals(refit(data, procedures, draws, partial(_read, width))):
        if isinstance(result, str):
            failures.append(result)
        else:
            coef[done], errors[done] = result
            done += 1
        if is_due or done + len(failures) == replicates:
            yield Bootstrap(coef[:done], errors[:done], tuple(failures))


def _read(width: int, data: Dataset, draw: Draw, trained: Trained) -> tuple[Floats, Floats]:
    coef = np.full((len(trained.models), width), np.nan)
    for row, model in zip(coef, trained.models, strict=True):
        if not model.has_own_terms:
            row[:] = np.append(model.intercept, model.coef)[-width:]
    return coef, trained.on_held_out(data, draw.held_out)[0]

"""The bootstrap of a whole procedure, by patient."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints, at_intervals
from penreg_core.errors import InputError, PenRegError
from penreg_core.models.dataset import Dataset
from penreg_core.parallel import parallel_map
from penreg_core.selection.comparison import MIN_PATIENTS
from penreg_core.selection.procedure import Procedure, Trained
from penreg_core.selection.splits import held_out_error, rows_to_predict

MAX_REPLICATES = 5000
_MOST_STORED = 100_000_000
_MOST_FAILED = 0.1


class Resample(NamedTuple):
    rows: Ints  # drawn with replacement, a whole patient at a time
    patients: Ints  # of those rows; a patient's copies share a label, and so a fold
    out_of_bag: Ints
    seed: int

    def train(self, data: Dataset, procedure: Procedure) -> Trained:
        if not self.out_of_bag.size:
            raise InputError("A resample left no patient out.")
        return procedure.with_seed(self.seed).train(data.take(self.rows), self.patients)


def resample(n_rows: int, patients: Ints | None, seed: int, replicate: int) -> Resample:
    generator = np.random.default_rng([seed, replicate])
    labels = np.arange(n_rows) if patients is None else patients
    n_patients = int(labels.max()) + 1
    copies = np.bincount(generator.integers(n_patients, size=n_patients), minlength=n_patients)
    rows = np.repeat(np.arange(n_rows), copies[labels])
    left_out = np.flatnonzero(copies[labels] == 0)
    return Resample(rows, labels[rows], left_out, int(generator.integers(2**31)))


def check_size(data: Dataset, patients: Ints | None, replicates: int, stored_each: int) -> None:
    n_patients = len(data.y) if patients is None else int(patients.max()) + 1
    if n_patients < MIN_PATIENTS:
        raise InputError(
            f"Resampling needs at least {MIN_PATIENTS} patients; there are {n_patients}."
        )
    most = min(MAX_REPLICATES, _MOST_STORED // stored_each)
    if not 2 <= replicates <= most:
        raise InputError(f"Use from 2 to {most:,} replicates for these data; got {replicates:,}.")


def check_failures(failures: list[str], replicates: int) -> None:
    """The samples that fail are the unlucky ones, so leaving many out would flatter the model."""
    if len(failures) > _MOST_FAILED * replicates:
        raise InputError(
            f"More than {_MOST_FAILED:.0%} of the resamples could not be fitted, so the rest "
            f"would mislead. {failures[0]}"
        )


@dataclass(frozen=True)
class Bootstrap:
    """Methods are in the procedure's order. The errors end with the mean alone."""

    coef: Floats  # (replicates, methods, 1 + terms); NaN for a method with terms of its own
    errors: Floats  # (replicates, methods + 1): the out-of-bag mean squared error or deviance
    failures: tuple[str, ...]

    @property
    def replicates(self) -> int:
        return len(self.errors)


def percentile_interval(values: Floats) -> Floats:
    """The 95% interval over the first axis."""
    return np.quantile(values, [0.025, 0.975], axis=0)


def bootstrap(
    data: Dataset, patients: Ints | None, procedure: Procedure, replicates: int
) -> Iterator[Bootstrap]:
    """Yields the results so far, from time to time and at the end."""
    shape = (len(procedure.penalties), 1 + len(data.names))
    check_size(data, patients, replicates, shape[0] * shape[1])
    coef, errors = np.empty((replicates, *shape)), np.empty((replicates, shape[0] + 1))
    done, failures = 0, list[str]()
    work = partial(_replicate, data, patients, procedure)
    for result, is_due in at_intervals(parallel_map(work, range(replicates), data.X.size)):
        if isinstance(result, str):
            failures.append(result)
            check_failures(failures, replicates)
        else:
            coef[done], errors[done] = result
            done += 1
        if is_due or done + len(failures) == replicates:
            yield Bootstrap(coef[:done], errors[:done], tuple(failures))


def _replicate(
    data: Dataset, patients: Ints | None, procedure: Procedure, number: int
) -> tuple[Floats, Floats] | str:
    sample = resample(len(data.y), patients, procedure.plan.seed, number)
    try:
        trained = sample.train(data, procedure)
    except PenRegError as error:
        return str(error)
    coef = np.full((len(trained.models), 1 + len(data.names)), np.nan)
    for row, model in zip(coef, trained.models, strict=True):
        if not model.has_own_terms:
            row[0], row[1:] = model.intercept, model.coef
    eta = trained.linear_predictors(data.X[rows_to_predict(data, sample.out_of_bag)])
    return coef, held_out_error(data, sample.out_of_bag, eta)

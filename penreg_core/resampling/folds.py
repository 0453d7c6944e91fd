"""Which rows are held out together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from penreg_core.common import Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.family import Observed
from penreg_core.problems.dataset import encode_labels

LEAVE_ONE_OUT = "loo"
MAX_SPLITS = 5000
MIN_UNITS = 3

# One list of held-out rows for each fold, within one list for each repeat.
Folds = list[list[Ints]]


@dataclass(frozen=True)
class FoldPlan:
    """K-fold or leave-one-out cross-validation. With fewer patients than folds, each is a fold."""

    folds: int | str = 10
    repeats: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.folds != LEAVE_ONE_OUT and not _is_whole(self.folds, 2):
            raise InputError(f"The number of folds is 2 or more, or 'loo'; got {self.folds!r}.")
        if not _is_whole(self.repeats, 1):
            raise InputError(f"The number of repeats is 1 or more; got {self.repeats!r}.")
        if not _is_whole(self.seed, 0):
            raise InputError(f"The seed is a whole number, zero or more; got {self.seed!r}.")

    def deal(self, observed: Observed) -> Folds:
        return self.draw(len(observed.y), observed.patients, observed.family.balance(observed.y))

    def draw(
        self, n_rows: int, groups: ArrayLike | None = None, events: np.ndarray | None = None
    ) -> Folds:
        """Deal rows, or whole groups, into folds at random, and each kind of `events` evenly."""
        units = np.arange(n_rows) if groups is None else encode_labels(groups, n_rows, "groups")
        n_units = int(units.max()) + 1
        if n_units < MIN_UNITS:
            noun = "rows" if groups is None else "patients"
            raise InputError(f"Cross-validation needs at least {MIN_UNITS} {noun}; got {n_units}.")
        n_folds = n_units if isinstance(self.folds, str) else min(self.folds, n_units)
        repeats = 1 if n_folds == n_units else self.repeats  # every repeat would be the same
        if n_folds * repeats > MAX_SPLITS:
            raise InputError(
                f"That is {n_folds * repeats:,} folds in all; the limit is {MAX_SPLITS:,}. "
                "Use 10-fold cross-validation, or fewer repeats."
            )
        generator = np.random.default_rng(self.seed)
        kinds = np.zeros(n_units, dtype=np.intp)
        if events is not None:
            np.maximum.at(kinds, units, events.astype(np.intp))

        def deal() -> list[Ints]:
            turn = generator.permutation(n_units)
            if events is not None:
                turn[np.argsort(turn + n_units * kinds)] = np.arange(n_units)
            return _rows_by_label((turn % n_folds)[units])

        return [deal() for _ in range(repeats)]


def folds_from_labels(labels: ArrayLike, n_rows: int, groups: ArrayLike | None = None) -> Folds:
    codes = encode_labels(labels, n_rows, "folds")
    if codes.max() < 1:
        raise InputError("The fold labels must name at least 2 folds.")
    if groups is not None:
        patients = encode_labels(groups, n_rows, "groups")
        if len(np.unique(np.column_stack([patients, codes]), axis=0)) > patients.max() + 1:
            raise InputError("The fold labels split a group's rows between folds.")
    return [_rows_by_label(codes)]


def other_rows(held_out: Ints, n_rows: int) -> Ints:
    kept = np.ones(n_rows, dtype=bool)
    kept[held_out] = False
    return np.flatnonzero(kept)


def _rows_by_label(codes: Ints) -> list[Ints]:
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # small integers get a radix sort
    order, ends = np.argsort(narrow, kind="stable"), np.cumsum(np.bincount(codes)).tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _is_whole(value: object, smallest: int) -> bool:
    return isinstance(value, int | np.integer) and int(value) >= smallest

"""Repeated sample splitting (Meinshausen, Meier and Bühlmann 2009).

One half of the patients selects terms and the other half tests them, so the tests are honest.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from penreg_core.common import Floats, Ints, Progress, no_progress
from penreg_core.diagnostics.pooling import pooled_table
from penreg_core.errors import PenRegError
from penreg_core.models.dataset import Dataset, Preparation
from penreg_core.models.families import Binomial, Cox
from penreg_core.parallel import parallel_map
from penreg_core.selection.folds import FoldPlan
from penreg_core.selection.procedure import Procedure

SPLITS = 50
_SMALLEST_QUANTILE = 0.05
_ROWS_FOR_A_TERM = 4


@dataclass(frozen=True)
class Splitting:
    p: Floats  # controls the chance of any false finding
    selected: Floats  # the share of splits
    untestable: int  # splits that gave no tests, and so count as finding nothing


def split_and_test(
    data: Dataset,
    patients: Ints | None,
    procedure: Procedure,
    testing: Preparation | None,
    progress: Progress = no_progress,
) -> Splitting:
    """`testing` prepares the half that is tested."""
    found = []
    work = partial(_one_split, data, patients, procedure, testing)
    for result in parallel_map(work, range(SPLITS), data.X.size):
        found.append(result)
        progress(len(found) / SPLITS)
    p, selected, is_untestable = map(np.array, zip(*found, strict=True))
    return Splitting(aggregate(p), selected.mean(axis=0), int(is_untestable.sum()))


def aggregate(p: Floats) -> Floats:
    """Each split's adjusted p-values (a row each) to one, by the best quantile and its price."""
    share = np.arange(1, len(p) + 1) / len(p)
    quantiles = (np.sort(p, axis=0) / share[:, None])[share >= _SMALLEST_QUANTILE]
    return np.minimum((1 - np.log(_SMALLEST_QUANTILE)) * quantiles.min(axis=0), 1.0)


def _one_split(
    data: Dataset,
    patients: Ints | None,
    procedure: Procedure,
    testing: Preparation | None,
    number: int,
) -> tuple[Floats, Floats, bool]:
    generator = np.random.default_rng([procedure.plan.seed, number])
    plan = FoldPlan(2, seed=int(generator.integers(2**31)))
    ((first, second),) = plan.draw(len(data.y), patients, data.family.events(data.y))
    if patients is not None:  # one row a patient, so that the tested rows are independent
        second = generator.permutation(second)
        second = second[np.unique(patients[second], return_index=True)[1]]
    p, selected = np.ones(len(data.names)), np.zeros(len(data.names))
    try:
        size = procedure.train_on(data, patients, first).models[0].term_sizes(p.size)
        selected[size > 0] = 1.0
        size[data.factors == 0] = np.inf
        tested, _ = replace(data.take(second), preparation=testing, constraints=None).prepared()
        size[np.ptp(tested.X, axis=0) == 0] = 0.0
        most = min(
            int(np.count_nonzero(size)),
            max(effective_rows(data.take(second)) // _ROWS_FOR_A_TERM, 1),
        )
        terms = np.argsort(-size, kind="stable")[:most]
        if not terms.size:
            return p, selected, False
        table = pooled_table(tested.with_terms(terms))
    except PenRegError:
        table = None
    if table is not None:
        p[terms] = np.minimum(table.allowing_for_dispersion().p[-most:] * most, 1.0)
    return p, selected, table is None


def effective_rows(data: Dataset) -> int:
    """What limits the number of terms: rows, events, or the rarer of two outcomes."""
    if isinstance(data.family, Cox):
        return int(data.y[:, 1].sum())
    if isinstance(data.family, Binomial):
        return int(min(data.y.sum(), len(data.y) - data.y.sum()))
    return len(data.y)

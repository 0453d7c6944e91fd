"""Repeated sample splitting (Meinshausen, Meier and Bühlmann 2009).

One half of the patients selects terms and the other half tests them, so the tests are honest.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from penreg_core.common import Floats, Progress, no_progress
from penreg_core.inference.pooling import pooled_table
from penreg_core.problems.dataset import Dataset, Preparation
from penreg_core.resampling.draws import Draw, over_halves
from penreg_core.resampling.loop import sorted_out
from penreg_core.resampling.procedure import Procedure, Trained
from penreg_core.resampling.refitting import refit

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
    procedure: Procedure,
    testing: Preparation | None,
    progress: Progress = no_progress,
) -> Splitting:
    """`testing` prepares the half that is tested."""
    draws = over_halves(procedure.plan.seed, SPLITS)
    found, failures = sorted_out(refit(data, [procedure], draws, partial(_test, testing), progress))
    found += [(np.ones(len(data.names)), np.zeros(len(data.names)), True)] * len(failures)
    p, selected, is_untestable = map(np.array, zip(*found, strict=True))
    return Splitting(aggregate(p), selected.mean(axis=0), int(is_untestable.sum()))


def aggregate(p: Floats) -> Floats:
    """Each split's adjusted p-values (a row each) to one, by the best quantile and its price."""
    share = np.arange(1, len(p) + 1) / len(p)
    quantiles = (np.sort(p, axis=0) / share[:, None])[share >= _SMALLEST_QUANTILE]
    return np.minimum((1 - np.log(_SMALLEST_QUANTILE)) * quantiles.min(axis=0), 1.0)


def _test(
    testing: Preparation | None, data: Dataset, draw: Draw, trained: Trained
) -> tuple[Floats, Floats, bool]:
    """Adjusted p-values, which terms were selected, and whether they had no test."""
    p, half = np.ones(len(data.names)), data.take(draw.held_out)
    size = trained.models[0].term_sizes(p.size)
    selected = (size > 0).astype(float)
    size[data.factors == 0] = np.inf
    tested, _ = replace(half, preparation=testing, constraints=None).prepared()
    size[np.ptp(tested.X, axis=0) == 0] = 0.0
    room = max(data.family.effective_rows(half.y) // _ROWS_FOR_A_TERM, 1)
    terms = np.argsort(-size, kind="stable")[: min(np.count_nonzero(size), room)]
    if not terms.size:
        return p, selected, False
    if table := pooled_table(tested.with_terms(terms)):
        p[terms] = np.minimum(table.allowing_for_dispersion().p[-terms.size :] * terms.size, 1.0)
    return p, selected, table is None

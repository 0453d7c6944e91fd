"""AUC, the Brier score and concordance, on held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints, Progress, no_progress
from penreg_core.models.dataset import Dataset
from penreg_core.models.families import Binomial, Cox, Family
from penreg_core.models.penalty import Penalty
from penreg_core.selection.splits import Splits
from penreg_core.solvers.compiled import compiled

SCORE_NAMES = {"auc": "AUC", "brier": "Brier score", "concordance": "Concordance"}


class Discrimination(NamedTuple):
    """Sums that add across folds. Rows are paired only within a fold, which one model scored."""

    concordant: float = 0.0
    pairs: float = 0.0
    squared_error: float = 0.0
    weight: float = 0.0


def discrimination(data: Dataset, rows: Ints, eta: Floats) -> Discrimination:
    y, weights = data.y[rows], data.row_weights[rows]
    if isinstance(data.family, Cox):
        return Discrimination(*concordant_pairs(y[:, 0], y[:, 1], eta, weights))
    if isinstance(data.family, Binomial):
        squared_error = float(weights @ (y - data.family.response(eta)) ** 2)
        return Discrimination(
            *concordant_pairs(1 - y, y, eta, weights), squared_error, weights.sum()
        )
    return Discrimination()


def pooled(family: Family, parts: Sequence[Discrimination]) -> dict[str, float]:
    """Empty for a family without such scores. Leaving one row out leaves no pairs to rank."""
    concordant, pairs, squared_error, weight = np.sum(parts, axis=0).tolist()
    scores = (
        {"concordance" if isinstance(family, Cox) else "auc": concordant / pairs} if pairs else {}
    )
    return scores | ({"brier": squared_error / weight} if weight else {})


def held_out_scores(
    splits: Splits, penalty: Penalty, strength: float, progress: Progress = no_progress
) -> dict[str, float]:
    """At one λ, on the folds that tuned it."""
    if not isinstance(splits.data.family, Binomial | Cox):
        return {}
    parts = []
    for number, (training, _, held_out, steps) in enumerate(splits):
        progress(number / splits.count)
        solution = penalty.solve(training, np.array([strength]))
        eta = training.linear_predictor(steps(splits.data.X[held_out]), solution)[0]
        parts.append(discrimination(splits.data, held_out, eta))
    return pooled(splits.data.family, parts)


def concordant_pairs(
    time: Floats, event: Floats, risk: Floats, weights: Floats
) -> tuple[float, float]:
    """Of the pairs in which one is known to fail first, those where that one has the higher risk.

    Equal risks count a half. Someone censored at the time of an event has outlived it.
    """
    order = np.lexsort((event, -time))
    is_new = np.append(True, (np.diff(time[order]) != 0) | (np.diff(event[order]) != 0))
    rank = np.unique(risk, return_inverse=True)[1]
    return _count_pairs(
        np.append(np.flatnonzero(is_new), time.size), event[order], rank[order], weights[order]
    )


@compiled
def _count_pairs(starts: Ints, event: Floats, rank: Ints, weights: Floats) -> tuple[float, float]:
    """A Fenwick tree holds the weight, by rank of risk, of those who lived longer."""
    tree, at_rank = np.zeros(rank.size + 1), np.zeros(rank.size)
    concordant, pairs, survivors = 0.0, 0.0, 0.0
    for block in range(starts.size - 1):
        for i in range(starts[block], starts[block + 1]):
            if event[i] > 0.0:
                lower, node = 0.5 * at_rank[rank[i]], rank[i]
                while node > 0:
                    lower += tree[node]
                    node -= node & -node
                concordant += weights[i] * lower
                pairs += weights[i] * survivors
        for i in range(starts[block], starts[block + 1]):
            survivors += weights[i]
            at_rank[rank[i]] += weights[i]
            node = rank[i] + 1
            while node < tree.size:
                tree[node] += weights[i]
                node += node & -node
    return concordant, pairs

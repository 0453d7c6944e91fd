"""Counts of the pairs of patients that a model ranks rightly."""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled


def concordant_pairs(
    time: Floats, event: Floats, risk: Floats, weights: Floats, folds: Ints
) -> tuple[float, float]:
    """Of the pairs in which one is known to fail first, those where that one has the higher risk.

    Equal risks count a half. Someone censored at the time of an event has outlived it. A pair is
    of one fold, which one model scored.
    """
    order = np.lexsort((event, -time, folds))
    concordant, pairs = 0.0, 0.0
    for rows in np.split(order, np.flatnonzero(np.diff(folds[order])) + 1):
        is_new = np.append(True, (np.diff(time[rows]) != 0) | (np.diff(event[rows]) != 0))
        starts = np.append(np.flatnonzero(is_new), rows.size)
        rank = np.unique(risk[rows], return_inverse=True)[1]
        right, found = _count_pairs(starts, event[rows], rank, weights[rows])
        concordant, pairs = concordant + right, pairs + found
    return concordant, pairs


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

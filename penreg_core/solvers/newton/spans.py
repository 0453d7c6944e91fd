"""Sums over runs of positions by a segment tree, which only ever adds, and so cannot cancel."""

import numpy as np
from scipy.sparse import csr_array

from penreg_core.common import Floats, Ints


class Spans:
    """Span i covers the positions from first[i] up to, but not including, end[i]."""

    def __init__(self, first: Ints, end: Ints, size: int) -> None:
        low, high, leaf = first + size, end + size, np.arange(size) + size
        covers, ancestors = [], []
        while leaf.any():
            is_left = (low < high) & (low % 2 == 1)
            is_right = (low < high) & (high % 2 == 1)
            covers += [(np.flatnonzero(is_left), low[is_left])]
            covers += [(np.flatnonzero(is_right), high[is_right] - 1)]
            ancestors.append((np.flatnonzero(leaf), leaf[leaf > 0]))
            low, high, leaf = (low + 1) // 2, high // 2, leaf // 2
        self._covers, self._ancestors = (
            csr_array((np.ones(cells.shape[1]), tuple(cells)), (count, 2 * size))
            for cells, count in ((np.hstack(covers), first.size), (np.hstack(ancestors), size))
        )

    def at_positions(self, by_span: Floats) -> Floats:
        return (self._ancestors @ (self._covers.T @ by_span.T)).T

    def over_spans(self, by_position: Floats) -> Floats:
        return (self._covers @ (self._ancestors.T @ by_position.T)).T

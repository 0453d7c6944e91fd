"""Find columns that are the same up to their units and sign."""

import numpy as np

from penreg_core.common import Floats, Ints


def probes(size: int) -> Floats:
    """A few fixed random directions. Only copies look alike along all of them."""
    return np.random.default_rng(0).standard_normal((3, size))


def group_copies(projections: Floats) -> list[Ints]:
    """Groups of two or more columns whose `projections` on the probes are proportional."""
    length = np.linalg.norm(projections, axis=0)
    varies = np.flatnonzero(length > 0)
    prints = projections[:, varies] / np.copysign(length[varies], projections[0, varies])
    order = np.argsort(prints[0])
    breaks = (np.flatnonzero(np.abs(np.diff(prints[:, order])).max(axis=0) > 1e-9) + 1).tolist()
    bounds = zip([0, *breaks], [*breaks, order.size], strict=True)
    groups = [np.sort(varies[order[start:end]]) for start, end in bounds if end - start > 1]
    return sorted(groups, key=lambda group: group[0])

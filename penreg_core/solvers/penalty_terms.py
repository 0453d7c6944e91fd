"""A penalty as the kernels see it, and its optimality conditions.

`terms` has one column for each variable x, which costs

    l1 · L1 · |x|  +  l2 · L2 · huber(x, SIGMA),     within LOWER ≤ x ≤ UPPER.

A concave penalty has two more rows. From ONSET times its kink, l1 · L1, its slope in |x| falls at
the rate CONCAVITY until it is zero.

If `groups` is not empty it lists where each run of variables starts, and then their number. A
run costs l1 · L1 · ‖x‖ instead, with the L1 of its first variable, and has no bounds.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled, compiled_leaf
from penreg_core.solvers.linalg.cholesky import dot

L1, L2, SIGMA, LOWER, UPPER, CONCAVITY, ONSET = range(7)
NO_GROUPS = np.empty(0, dtype=np.intp)


class Shape(NamedTuple):
    """A penalty ψ, given by its derivative: l1·sign(b) + l2·clip(b, −sigma, sigma)."""

    l1: float
    l2: float
    sigma: float = np.inf
    concavity: float = 0.0
    onset: float = 0.0

    def cost(self, b: Floats) -> Floats:
        size = np.abs(b)
        within = np.minimum(size, self.sigma)
        return self.l1 * size + self.l2 * within * (size - within / 2)

    def pull(self, b: Floats) -> Floats:
        return self.l1 * np.sign(b) + self.l2 * np.clip(b, -self.sigma, self.sigma)

    def terms(self, factors: Floats) -> Floats:
        terms = make_terms(factors, self.l1, self.l2, self.sigma)
        if not self.concavity:
            return terms
        return np.vstack([terms, np.outer([self.concavity, self.onset], np.ones(factors.size))])


def with_free(terms: Floats, count: int) -> Floats:
    """With that many more variables, which cost nothing."""
    free = np.array([0.0, 0.0, np.inf, -np.inf, np.inf, 1.0, 0.0])[: len(terms), None]
    return np.hstack([terms, *[free] * count])


def is_concave(terms: Floats) -> bool:
    return len(terms) > CONCAVITY


def kinks_of(terms: Floats) -> Floats:
    """A variable leaves zero once its slope passes l1 times this."""
    return np.where(terms[LOWER] < terms[UPPER], terms[L1], np.inf)


def tangent(terms: Floats, x: Floats, strength: float) -> Floats:
    """The weighted lasso that touches a concave penalty at x, and lies above it elsewhere."""
    lasso, kinks = terms[:CONCAVITY].copy(), strength * terms[L1]
    fall = (terms[CONCAVITY] * (np.abs(x) - terms[ONSET] * kinks)).clip(0, kinks)
    lasso[L1] = (kinks - fall) / (strength or 1.0)
    return lasso


@compiled
def make_terms(factors: Floats, l1: float, l2: float, sigma: float) -> Floats:
    """Unbounded variables of one shape. An infinite factor pins its variable at zero."""
    terms = np.empty((5, factors.size))
    for j in range(factors.size):
        factor, reach = (factors[j], np.inf) if factors[j] < np.inf else (1.0, 0.0)
        terms[L1, j], terms[L2, j], terms[SIGMA, j] = l1 * factor, l2 * factor, sigma
        terms[LOWER, j], terms[UPPER, j] = -reach, reach
    return terms


@compiled_leaf
def smooth_pull(terms: Floats, j: int, x: float, l1: float, l2: float) -> float:
    """The penalty's slope, apart from its kink."""
    pull = l2 * terms[L2, j] * min(max(x, -terms[SIGMA, j]), terms[SIGMA, j])
    if len(terms) > CONCAVITY:
        kink = l1 * terms[L1, j]
        fall = min(max(terms[CONCAVITY, j] * (abs(x) - terms[ONSET, j] * kink), 0.0), kink)
        pull -= fall if x > 0.0 else -fall
    return pull


@compiled_leaf
def gain(terms: Floats, j: int, x: float, descent: float, l1: float, l2: float) -> float:
    """How fast the objective falls as variable j leaves x: positive upwards, negative downwards."""
    kink = l1 * terms[L1, j]
    descent -= smooth_pull(terms, j, x, l1, l2)
    upwards = max(descent - (kink if x >= 0.0 else -kink), 0.0)
    downwards = min(descent + (kink if x <= 0.0 else -kink), 0.0)
    # Selections, not branches: signs are unpredictable, and a loop of these then vectorises.
    return (upwards if x < terms[UPPER, j] else 0.0) + (downwards if x > terms[LOWER, j] else 0.0)


@compiled_leaf
def group_gain(x: Floats, descent: Floats, weight: float) -> float:
    norm, total = np.sqrt(dot(x, x)), 0.0
    if norm == 0.0:
        return max(np.sqrt(dot(descent, descent)) - weight, 0.0)
    for i in range(x.size):
        total += (descent[i] - weight * x[i] / norm) ** 2
    return np.sqrt(total)


@compiled_leaf
def worst_gain(
    terms: Floats, groups: Ints, x: Floats, descent: Floats, l1: float, l2: float
) -> float:
    """The largest distance from minus the loss's gradient to the penalty's subdifferential."""
    worst, total = 0.0, 0.0
    for j in range(x.size):
        total += x[j] + descent[j]
    if groups.size == 0:
        bits = np.int64(0)  # sizes rank as their bits do, and only an integer maximum vectorises
        for j in range(x.size):
            size = np.float64(abs(gain(terms, j, x[j], descent[j], l1, l2)))
            bits = max(bits, size.view(np.int64))
        worst = np.int64(bits).view(np.float64)
    for g in range(groups.size - 1):
        start, end = groups[g], groups[g + 1]
        worst = max(worst, group_gain(x[start:end], descent[start:end], l1 * terms[L1, start]))
    return worst if np.isfinite(total) else np.inf


@compiled
def violations(
    terms: Floats, groups: Ints, coef: Floats, descent: Floats, lambdas: Floats
) -> Floats:
    worst = np.empty(lambdas.size)
    for k in range(lambdas.size):
        worst[k] = worst_gain(terms, groups, coef[k], descent[k], lambdas[k], lambdas[k])
    return worst


@compiled_leaf
def cost(terms: Floats, groups: Ints, x: Floats) -> float:
    """The penalty at l1 = l2 = 1; for a concave one, the lasso's."""
    total = 0.0
    if groups.size == 0:
        for j in range(x.size):
            size = abs(x[j])
            inside = min(size, terms[SIGMA, j])
            total += terms[L1, j] * size + terms[L2, j] * inside * (size - inside / 2)
    for g in range(groups.size - 1):
        part = x[groups[g] : groups[g + 1]]
        total += terms[L1, groups[g]] * np.sqrt(dot(part, part))
    return total


@compiled
def costs(terms: Floats, groups: Ints, coef: Floats) -> Floats:
    found = np.empty(len(coef))
    for k in range(len(coef)):
        found[k] = cost(terms, groups, coef[k])
    return found

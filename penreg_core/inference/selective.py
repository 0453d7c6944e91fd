"""Inference for the linear lasso, given what it selected (Lee, Sun, Sun and Taylor 2016).

Given the selection and its signs, a selected term's least-squares coefficient is a normal
variable truncated to an interval. Everything here is per SD of the term.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, ndtr, ndtri, stdtrit

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.standardise import Standardised, from_rows
from penreg_core.solvers.least_squares.quadratic import Quadratic

_DRAWS = 200
_FEWEST_RESIDUAL_DF = 20
_FARTHEST = 1e12  # standard errors; an interval that reaches so far has no end


class Noise(NamedTuple):
    sd: float
    source: str  # "given", "least squares" or "scaled lasso"
    df: float = np.inf


@dataclass(frozen=True)
class Selective:
    strength: float
    is_strength_given: bool
    noise: Noise
    terms: Ints
    column_sd: Floats
    lasso: Floats
    estimate: Floats  # by least squares on the selected terms
    se: Floats
    limits: Floats  # (2, terms): the estimates that would give the same selection
    p: Floats  # two-sided
    interval: Floats  # (2, terms), at 95%


def selective_inference(
    data: Dataset, strength: float | None = None, noise_sd: float | None = None
) -> Selective:
    training = from_rows(data, np.arange(len(data.y)))
    loss = training.loss
    assert isinstance(loss, Quadratic)
    # The loss's rows are scaled by 1/√n, and so is their noise.
    root, unit_strength = np.sqrt(loss.n_rows), _noise_reach(training)
    noise = (
        Noise(noise_sd, "given") if noise_sd else _estimate_noise(training, unit_strength / root)
    )
    is_given = strength is not None
    if strength is None:
        strength = unit_strength * noise.sd / root
    lasso = Lasso().solve(training, np.array([strength])).coef[0]
    terms = np.flatnonzero((lasso != 0) | ((data.factors == 0) & (training.inverse_sd > 0)))

    gram = training.correlations(terms)
    if terms.size and np.linalg.eigvalsh(gram)[0] < 1e-11:
        raise InputError("The selected terms are exactly dependent, so they cannot be tested.")
    inverse = np.linalg.inv(gram)
    # An estimated SD is uncertain: widen as Student's t would without any truncation.
    widened = noise.sd * stdtrit(noise.df, 0.975) / ndtri(0.975)
    if not is_given:
        # A low estimate lowers λ too, so it is commoner where a term was selected. Beyond a
        # threshold κ, t's tail is that of a variance larger by about κ²/df.
        widened *= np.sqrt(1 + unit_strength**2 / noise.df)
    estimate, se = inverse @ loss.target[terms], widened / root * np.sqrt(inverse.diagonal())
    # Moving one estimate moves every lasso coefficient, none of which may change sign.
    signed = data.factors[terms] > 0
    with np.errstate(divide="ignore"):
        room = -lasso[terms][signed, None] / (inverse / inverse.diagonal())[signed]
    below = np.where(room < 0, -room, np.inf).min(axis=0, initial=np.inf) / se
    above = np.where(room > 0, room, np.inf).min(axis=0, initial=np.inf) / se

    tails = truncated_tails(estimate / se, below, above)
    ends = estimate - se * np.array([_solve_tail(below, above), -_solve_tail(above, below)])
    return Selective(
        float(strength),
        is_given,
        noise,
        terms,
        1 / training.inverse_sd[terms],
        lasso[terms],
        estimate,
        se,
        estimate + se * np.array([-below, above]),
        np.minimum(2 * np.minimum(*tails), 1.0),
        ends,
    )


def _noise_reach(training: Standardised) -> float:
    """The λ at which the first term enters, on average, for noise of unit SD and no signal."""
    assert isinstance(training.loss, Quadratic)
    loss = training.loss.penalised
    columns = loss.load_rows().columns if loss.gram is None else loss.spectrum(np.inf).columns
    divisor = loss.factors if loss.gram is None else np.sqrt(loss.factors)
    noise = np.random.default_rng(0).standard_normal((_DRAWS, columns.shape[1]))
    return float(np.max(np.abs(noise @ columns.T) / divisor, axis=1).mean())


def _estimate_noise(training: Standardised, strength_per_sd: float) -> Noise:
    """From the full least-squares fit if it leaves enough rows; else by the scaled lasso."""
    loss = training.loss
    assert isinstance(loss, Quadratic)
    columns, outcome = loss.load_rows()

    def sd_of(coef: Floats, n_terms: int) -> float:
        unexplained = np.sum((outcome - coef @ columns) ** 2) * loss.n_rows
        return float(np.sqrt(unexplained / max(loss.n_rows - 1 - n_terms, 1)))

    n_terms = np.count_nonzero(training.inverse_sd)
    if loss.n_rows - 1 - n_terms >= min(_FEWEST_RESIDUAL_DF, loss.n_rows / 2):
        coef = LeastSquares().solve(training, np.zeros(1)).coef[0]
        forced = loss.n_rows - loss.penalised.n_rows
        rank = forced + loss.penalised.spectrum(0.0).eigenvalues.size
        noise = Noise(sd_of(coef, rank), "least squares", loss.n_rows - 1 - rank)
    else:
        sd = loss.outcome_sd
        for _ in range(50):
            coef = Lasso().solve(training, np.array([strength_per_sd * sd])).coef[0]
            previous, sd = sd, sd_of(coef, int(np.count_nonzero(coef)))
            if sd > 0.999 * previous:
                break
        noise = Noise(sd, "scaled lasso")
    if noise.sd <= 1e-9 * loss.outcome_sd:
        raise InputError("The predictors fit the outcome exactly, so there is no noise to test by.")
    return noise


def truncated_tails(x: Floats, below: Floats, above: Floats) -> tuple[Floats, Floats]:
    """P(Z < x) and P(Z > x) for a standard normal Z confined to x − below … x + above.

    Masses are relative to the density at the point nearest to zero, so they never underflow
    together, however far in the tails the interval lies.
    """
    flip = x < 0
    x, below, above = np.abs(x), np.where(flip, above, below), np.where(flip, below, above)
    low = x - below

    def tail(start: Floats, width: Floats) -> Floats:
        """The mass over `width` from `start` ≥ 0, over exp(−start²/2)."""
        end = start + width
        return (
            erfcx(start / 2**0.5) - np.exp(-width * (start + end) / 2) * erfcx(end / 2**0.5)
        ) / 2

    reach = np.minimum(below, x)
    nearest = x - reach
    upper = tail(x, above) * np.exp(-reach * (x + nearest) / 2)
    lower = tail(nearest, reach) + np.maximum(0.5 - ndtr(low), 0.0)
    lower, upper = lower / (lower + upper), upper / (lower + upper)
    return np.where(flip, upper, lower), np.where(flip, lower, upper)


def _solve_tail(below: Floats, above: Floats) -> Floats:
    """How far above its mean the estimate lies, if 2.5% of the mass is beyond it."""
    low, high = np.arcsinh(_FARTHEST) * np.array([[-1.0], [1.0]]) * np.ones(below.size)
    for _ in range(60):
        middle = (low + high) / 2
        is_short = truncated_tails(np.sinh(middle), below, above)[1] > 0.025
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    distance = np.sinh(low)
    return np.where(np.abs(distance) < _FARTHEST / 2, distance, np.copysign(np.inf, distance))

"""The patients needed to develop a model, by Riley's criteria (Riley et al. 2020, BMJ 368:m441)."""

from math import ceil, exp, log
from typing import NamedTuple

from scipy.special import stdtrit

SHRINKAGE = "Overfitting needs under 10% shrinkage"
OPTIMISM = "The optimism in R² is under 0.05"
OVERALL_RISK = "The overall risk is known to ±5 points"
FALLBACK_SHARE = 0.15
Z_95 = 1.96


class SampleSize(NamedTuple):
    needed: dict[str, int]
    r_squared: float  # Cox and Snell's
    is_assumed: bool  # the model showed next to no signal, so a modest one was assumed
    rate: float | None = None  # of events, for a time to an event
    follow_up: float | None = None
    kind: str = "Cox–Snell R²"
    note: str = ""

    @property
    def required(self) -> int:
        """For a time to an event, pmsampsize only reports how well the overall risk is known."""
        return max(n for name, n in self.needed.items() if name != OVERALL_RISK or not self.rate)


def anticipated(r_squared: float, highest: float) -> tuple[float, bool]:
    """R² as it is printed, so that a reader gets the same numbers; and whether it is assumed."""
    is_assumed = not r_squared > 0.01 * highest
    return float(f"{FALLBACK_SHARE * highest if is_assumed else r_squared:.3g}"), is_assumed


def for_a_likelihood(n_terms: int, r_squared: float, null: float | None) -> SampleSize:
    """`null` is the mean log likelihood with no predictors, where that limits R²."""
    highest = 1.0 if null is None else 1 - exp(2 * null)
    r_squared, is_assumed = anticipated(r_squared, highest)
    r_squared = min(r_squared, 0.85)  # the formula needs it below the shrinkage
    needed = {SHRINKAGE: _for_shrinkage(n_terms, r_squared, 0.9)}
    if null is not None:
        shrinkage = r_squared / (r_squared + 0.05 * highest)
        needed[OPTIMISM] = _for_shrinkage(n_terms, r_squared, shrinkage)
    return SampleSize(needed, r_squared, is_assumed)


def _for_shrinkage(n_terms: int, r_squared: float, shrinkage: float) -> int:
    return ceil(n_terms / ((shrinkage - 1) * log(1 - r_squared / shrinkage)))


def for_a_number(n_terms: int, r_squared: float, variation: float | None) -> dict[str, int]:
    """`variation` is the outcome's SD over its mean."""
    unexplained = max(1 - r_squared, 1e-12)

    def shrinkage(n: int) -> float:
        return 1 + (n_terms - 2) / (n * log(unexplained * (n - n_terms - 1) / (n - 1)))

    low, high = n_terms + 2, 10**10
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if shrinkage(middle) >= 0.9 else (middle + 1, high)
    needed = {
        SHRINKAGE: low,
        OPTIMISM: ceil(1 + n_terms * unexplained / 0.05),
        "The residual SD is known to ±10%": 234 + n_terms,
    }
    if variation is not None:
        quantile = stdtrit(max(needed.values()) - n_terms - 1, 0.975)
        needed["The mean is known to ±10%"] = ceil((quantile * variation / 0.1) ** 2 * unexplained)
    return needed

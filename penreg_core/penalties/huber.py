"""Huber's function as a penalty on the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass

from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.penalty import Parameter, Penalty, Values
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.whole_path import Solution
from penreg_core.solvers.penalty_terms import Shape


@dataclass(frozen=True)
class Huber(Penalty):
    """ψ(b) = b²/2 up to |b| = sigma, then sigma·(|b| − sigma/2). Sigma has the outcome's units."""

    sigma: Values = None

    name = "huber"
    label = "Huber"
    colour = "#D55E00"
    summary = (
        "Ridge for small coefficients, lasso for those beyond σ. "
        "Suits a few large effects among many small ones."
    )
    formula = (
        r"\psi(b) = \begin{cases} b^2/2 & |b| \le \sigma \\"
        r" \sigma\,(|b| - \sigma/2) & |b| > \sigma \end{cases}"
    )
    parameter = Parameter("sigma", "σ", "threshold", "above zero")

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return [outcome_sd * share for share in (1.0, 0.3, 0.1, 0.03, 0.01)]

    def candidates(self, training: Standardised, training_rows: int) -> list[Penalty]:
        found = super().candidates(training, training_rows)
        if self.sigma is None and training.inverse_sd.size > 1000:
            # Shared among so many terms, ridge coefficients stay below all of the usual σ.
            found += [Huber(found[0].value * share) for share in (0.003, 0.001)]
        return found

    @property
    def shape(self) -> Shape:
        return Shape(0.0, 1.0, self.value)

    def is_also_solved_by(self, other: Penalty, solution: Solution) -> bool:
        """A σ that no coefficient reaches has no effect, which is usual when terms are many."""
        if not isinstance(other, Huber):
            return False
        return bool(max(solution.coef.max(), -solution.coef.min()) <= min(self.value, other.value))

    def lambda_range(self, training: Standardised, candidate: Penalty) -> tuple[float, float]:
        """One range for every σ, so that their errors form a map."""
        top, bottom = super().lambda_range(training, candidate)
        smallest = min(each.value for each in self.candidates(training, 0))
        # λσ is the lasso part's threshold, so a small σ needs a large λ.
        lasso_top, _ = Lasso().lambda_range(training, Lasso())
        return max(top, lasso_top / smallest), bottom

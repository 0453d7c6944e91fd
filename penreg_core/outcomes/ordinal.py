"""An ordered scale, fitted by proportional odds: P(Y ≥ k) = logistic(α_k + η)."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.special import expit, log_expit, logit

from penreg_core.common import Floats
from penreg_core.outcomes.binomial import shift_to_match
from penreg_core.outcomes.categories import Categories
from penreg_core.outcomes.family import DEVIANCE, Noise, Observed, Words
from penreg_core.outcomes.measures import (
    COX_SNELL,
    SLOPE,
    Measure,
    Predicted,
    calibration_intercept,
    concordance,
    ranking,
)
from penreg_core.outcomes.one_predictor import Derivatives
from penreg_core.solvers.newton.cumulative_logit import CumulativeLogit, gap_terms

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

_SIMULATED_CUTS = (-1.8, -0.6, 0.6, 1.8)


def _on_one_scale(predicted: Predicted) -> Predicted:
    """The cuts differ only by a constant, and the middle one's is the best known."""
    middle = np.argmin(np.abs(predicted.link.mean(axis=0)))
    return replace(predicted, link=predicted.link[:, middle])


def _concordance(predicted: Predicted) -> float:
    y, weights = predicted.observed.y, predicted.observed.weights
    return ranking(_on_one_scale(predicted), -y, np.ones(y.size), weights)


def _ranked_score(predicted: Predicted) -> float:
    reached, _ = predicted.at_horizon
    return float(predicted.observed.share @ np.mean((reached - predicted.values) ** 2, axis=1))


def _explained(predicted: Predicted) -> float:
    """Of the grade as a number, by its expected value."""
    observed = predicted.observed
    scores = cast(Ordinal, observed.family).level_scores
    own, share = scores[observed.y.astype(np.intp)], observed.share
    miss = own - scores[0] - predicted.values @ np.diff(scores)
    return 1 - np.divide(share @ miss**2, share @ (own - share @ own) ** 2)


def _shift(predicted: Predicted) -> float:
    reached, count = predicted.at_horizon[0], predicted.link.shape[1]
    share = np.repeat(predicted.observed.share / count, count)
    return shift_to_match(predicted.link.ravel(), reached.ravel(), share)


_CONCORDANCE = concordance(_concordance)
_RANKED = Measure("rps", "Ranked probability score", _ranked_score, (0, 1), is_error=True)


@dataclass(frozen=True)
class Ordinal(Categories):
    name = "ordinal"
    words = Words(
        label="Ordered grades (ordinal)",
        noun="an ordered scale",
        model="ordinal",
        full_model="proportional-odds ordinal",
        scale="log odds",
        ratio="odds ratio",
        loss="the mean negative log-likelihood",
        loss_formula=(
            r"-\frac1n\sum_i \log\left[F(\alpha_{y_i} + \eta_i) - "
            r"F(\alpha_{y_i + 1} + \eta_i)\right]"
        ),
        prediction="1 / (1 + exp(−(α + η)))",
        javascript="1 / (1 + Math.exp(-eta))",
        error=DEVIANCE,
    )
    parts, has_glmnet_peer, proportional = ("levels",), False, "odds"
    level_noun, simulated_levels = "grade", (0, 1, 2, 3, 4)
    measures = (
        _CONCORDANCE,
        _RANKED,
        Measure("r2", "R²", _explained, (-np.inf, 1)),
        COX_SNELL,
        SLOPE._replace(compute=lambda each: SLOPE.compute(_on_one_scale(each))),
        calibration_intercept(_shift),
    )
    scores = (_CONCORDANCE, _RANKED)

    @property
    def level_scores(self) -> Floats:
        try:
            return np.array(self.levels, dtype=float)
        except ValueError:
            return np.arange(len(self.levels), dtype=float)

    def margin_names(self) -> list[str]:
        return [f"≥ {level}" for level in self.levels[1:]]

    def margin_values(self, y: Floats) -> Floats:
        return (y[:, None] >= np.arange(1, len(self.levels))).astype(float)

    def chances(self, risks: Floats) -> Floats:
        return -np.diff(risks, prepend=1.0, append=0.0) + 0.0

    def intercept_names(self, y: Floats) -> list[str]:
        return [f"(intercept, {name})" for name in self.margin_names()]

    def scarce(self, y: Floats) -> dict[str, int]:
        return {"uncommon grade": len(y) - int(self.counts(y).max())}

    def effective_rows(self, y: Floats) -> int:
        """Harrell's limiting sample size, unless nearly everyone has one grade."""
        counts = self.counts(y).astype(float)
        return int(min(len(y) - np.sum(counts**3) / len(y) ** 2, 2 * (len(y) - counts.max())))

    def likelihood(self, observed: Observed, copies: int) -> CumulativeLogit:
        return CumulativeLogit(self._codes(observed), observed.weights, len(self.levels))

    def log_chances(self, y: Floats, eta: Floats) -> Floats:
        rows, grades, last = np.arange(y.size), y.astype(np.intp), len(self.levels) - 1
        reaching = np.where(grades > 0, eta[:, rows, grades - 1], np.inf)
        passing = np.where(grades < last, eta[:, rows, np.minimum(grades, last - 1)], -np.inf)
        between = np.maximum(-np.expm1(passing - reaching), 1e-13)
        return log_expit(reaching) + log_expit(-passing) + np.log(between)

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        loss, last = 0, len(self.levels) - 1
        for grade in np.unique(observed.y).astype(int).tolist():
            rows = np.flatnonzero(observed.y == grade)
            weights = observed.weights[rows]
            if grade > 0:
                loss += weights @ cp.logistic(-eta[rows, grade - 1])
            if grade < last:
                loss += weights @ cp.logistic(eta[rows, grade])
            if 0 < grade < last:
                loss -= weights.sum() * cp.log(1 - cp.exp(eta[0, grade] - eta[0, grade - 1]))
        return loss

    def null_intercepts(self, observed: Observed, weights: Floats) -> Floats:
        shares = weights @ self.margin_values(observed.y) / weights.sum(axis=1, keepdims=True)
        return logit(shares.clip(1e-13, 1 - 1e-13))

    def derivatives(
        self, observed: Observed, weights: Floats, x: Floats, slope: Floats, intercept: Floats
    ) -> Derivatives:
        grades, count = observed.y.astype(np.intp), len(self.levels)
        members, total = np.eye(count)[grades], weights.sum(axis=1, keepdims=True)
        ends = np.full((len(x), 1), np.inf)
        cuts, moved = np.hstack([ends, intercept, -ends]), slope[:, None] * x
        below, above = expit(-cuts[:, grades] - moved), expit(cuts[:, grades + 1] + moved)
        lower, upper = weights * below * (1 - below), weights * above * (1 - above)

        def by_cut(reaching: Floats, passing: Floats) -> Floats:
            return reaching @ members[:, 1:] + passing @ members[:, :-1]

        # A trace of mass keeps the cuts on either side of an absent grade in order.
        masses = np.maximum(weights @ members[:, 1:-1] / total, 1e-7)
        gaps = np.maximum(-np.diff(intercept), masses)
        _, pull, bend = gap_terms(gaps, masses)
        steps = -np.diff(np.eye(count - 1), axis=0)
        level = by_cut(weights * below, -weights * above) + total * pull @ steps
        own = (by_cut(lower, upper) + 1e-11 * total)[:, :, None] * np.eye(count - 1)
        own += (steps.T * (total * bend)[:, None, :]) @ steps
        own *= 1 + 4e-15 * np.eye(count - 1)
        cross = by_cut(lower * x, upper * x)
        both = np.nan_to_num(np.stack([cross, level], axis=-1))
        safe = np.where(np.isfinite(own).all(axis=(1, 2), keepdims=True), own, np.eye(count - 1))
        centres, moves = np.moveaxis(np.linalg.solve(safe, both), -1, 0)

        padded = np.pad(centres, ((0, 0), (1, 1)))
        per_mass = np.pad(pull / masses * (centres @ steps.T), ((0, 0), (1, 1)))
        by_row = below * (x - padded[:, grades]) - above * (x - padded[:, grades + 1])
        by_row = weights * (by_row - per_mass[:, grades])
        information = np.vecdot(lower + upper, x * x) - np.vecdot(cross, centres)
        return Derivatives(
            by_row.sum(axis=1),
            information,
            by_row,
            total[:, 0],
            lambda step: intercept + moves.clip(-4, 4) - centres * step[:, None],
        )

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        latent = eta + generator.logistic(size=eta.size)
        return np.searchsorted(_SIMULATED_CUTS, latent).astype(float)

    def affected(self, outcome: str, kind: OutcomeKind) -> str:
        return f"a higher {outcome}"

    def _order(self) -> str:
        return " < ".join(map(str, self.levels))

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str:
        return (
            f"Ordinal regression of {outcome}, in the order {self._order()}. An odds ratio above 1 "
            "means higher grades, and is the same wherever the scale is cut."
        )

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        return [f"with the grades in the order {self._order()}"]

    def loss_note(self) -> str:
        return "$F$ is the logistic function, and each grade but the first has a free $\\alpha$."

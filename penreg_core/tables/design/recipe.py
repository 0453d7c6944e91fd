"""Filled-in predictors to design columns: splines and interactions, learnt from training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from penreg_core.common import Floats
from penreg_core.tables.design import imputation

# Four knots at the percentiles that Harrell recommends.
KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)


@dataclass(frozen=True)
class Predictor:
    """A column of the table, and where its number or indicators sit in the base matrix."""

    name: str
    span: slice
    labels: tuple[str, ...]
    reference: str | None = None  # None for a number
    has_spline: bool = False


@dataclass(frozen=True)
class Term:
    name: str
    sources: tuple[str, ...]  # the table's columns behind it


@dataclass(frozen=True)
class Recipe:
    """Everything that is learnt from rows before a fit. It is learnt again in every fold."""

    predictors: tuple[Predictor, ...]
    interactions: tuple[tuple[Predictor, Predictor], ...]
    incomplete: tuple[Predictor, ...]
    imputations: int  # 1: fill in with the mean
    seed: int = 0

    @property
    def has_anything_to_learn(self) -> bool:
        return bool(self.incomplete or self.interactions or self.splined)

    @property
    def only_fills_means(self) -> bool:
        return self.imputations == 1 and not (self.interactions or self.splined)

    @property
    def splined(self) -> list[Predictor]:
        return [predictor for predictor in self.predictors if predictor.has_spline]

    def terms(self) -> list[Term]:
        """Main effects, then the curved parts of splines, then interactions."""
        main = [Term(label, (each.name,)) for each in self.predictors for label in each.labels]
        curves = [
            Term(f"{each.name} (curve {k})", (each.name,))
            for each in self.splined
            for k in range(1, len(KNOT_QUANTILES) - 1)
        ]
        products = [
            Term(" × ".join(labels), (first.name, second.name))
            for first, second in self.interactions
            for labels in product(first.labels, second.labels)
        ]
        return main + curves + products

    def learn(self, X: Floats, y: Floats, weights: Floats | None) -> tuple[Floats, Learnt]:
        means = imputation.observed_means(X, weights)
        fill: Callable[[Floats], Floats]
        if self.imputations > 1 and self.incomplete:
            blocks = [(each.span, each.reference is not None) for each in self.incomplete]
            filled, fill = imputation.impute_by_chain(
                X, y, weights, means, blocks, self.imputations, self.seed
            )
        else:
            fill = imputation.MeanFill(means)
            filled = fill(X)
        knots = [_knots(X[:, each.span.start]) for each in self.splined]
        learnt = Learnt(self, fill, means, knots)
        return learnt.expand(filled), learnt


@dataclass(frozen=True)
class Learnt:
    """Prepares rows from their predictors alone: it never sees their outcome."""

    recipe: Recipe
    fill: Callable[[Floats], Floats]
    means: Floats
    knots: list[Floats]

    def __call__(self, X: Floats) -> Floats:
        return self.expand(self.fill(X))

    def expand(self, filled: Floats) -> Floats:
        parts = [filled]
        for predictor, knots in zip(self.recipe.splined, self.knots, strict=True):
            parts.append(spline_curves(filled[:, predictor.span.start], knots))
        for pair in self.recipe.interactions:
            # Centring keeps the fit the same wherever a scale has its zero (°C or °F).
            first, second = (
                filled[:, each.span] - (self.means[each.span] if each.reference is None else 0.0)
                for each in pair
            )
            parts.append((first[:, :, None] * second[:, None, :]).reshape(len(filled), -1))
        return np.hstack(parts) if len(parts) > 1 else filled

    def definitions(self) -> list[str]:
        """What a reader needs, besides the coefficients, to apply the model."""
        knots = [
            f"Spline knots of '{predictor.name}': {', '.join(f'{knot:.6g}' for knot in knots)}."
            for predictor, knots in zip(self.recipe.splined, self.knots, strict=True)
        ]
        centred = {
            each.labels[0]: self.means[each.span.start]
            for pair in self.recipe.interactions
            for each in pair
            if each.reference is None
        }
        centres = [
            f"In interactions, '{name}' is centred at {at:.6g}." for name, at in centred.items()
        ]
        return knots + centres


def spline_weights(knots: Floats) -> Floats:
    """A restricted cubic spline's non-linear columns, as blends of (x − knot)₊³ in x's units."""
    if not (np.diff(knots) > 0).all():
        return np.zeros((knots.size - 2, knots.size))
    reach = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return np.column_stack([np.eye(reach.size), -reach, reach - 1]) / (knots[-1] - knots[0]) ** 2


def spline_curves(x: Floats, knots: Floats) -> Floats:
    return np.maximum(x[:, None] - knots, 0.0) ** 3 @ spline_weights(knots).T


def _knots(x: Floats) -> Floats:
    known = x[~np.isnan(x)]
    if not known.size:
        return np.zeros(len(KNOT_QUANTILES))
    knots = np.quantile(known, KNOT_QUANTILES)
    # Where many patients share a value, percentiles coincide: spread over the distinct values.
    return knots if (np.diff(knots) > 0).all() else np.quantile(np.unique(known), KNOT_QUANTILES)

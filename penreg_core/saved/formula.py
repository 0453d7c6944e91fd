"""A term as a formula of a patient's values, for a file, a printed page or a browser.

("number", name)            the value, after its logarithm if it has one
("level", name, level)      1 or 0
("shift", of, at)           of − at
("hinge", of, at)           max(of − at, 0)
("step", of, at)            1 if of ≥ at, else 0
("cube", of)
("product", of, of, ...)
("sum", (weight, of), ...)
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from penreg_core.common import Floats
from penreg_core.penalties.highly_adaptive import Basis
from penreg_core.tables.design.recipe import Learnt, Predictor, Recipe, spline_weights

Formula = Sequence[Any]


def evaluate(formula: Formula, leaf: Callable[[Formula], Floats]) -> Floats:
    match formula:
        case ["number" | "level", *_]:
            return leaf(formula)
        case ["shift", of, at]:
            return evaluate(of, leaf) - float(at)
        case ["hinge", of, at]:
            return np.maximum(evaluate(of, leaf) - float(at), 0.0)
        case ["step", of, at]:
            return np.heaviside(evaluate(of, leaf) - float(at), 1.0)
        case ["cube", of]:
            return evaluate(of, leaf) ** 3
        case ["product", *factors]:
            return reduce(np.multiply, (evaluate(each, leaf) for each in factors))
        case ["sum", *parts]:
            return reduce(np.add, (weight * evaluate(of, leaf) for weight, of in parts))
    raise ValueError("a formula is not known")


def columns_in(formula: Formula) -> tuple[str, ...]:
    names: dict[str, None] = {}

    def note(leaf: Formula) -> Floats:
        names[leaf[1]] = None
        return np.zeros(0)

    evaluate(formula, note)
    return tuple(names)


def levels_of(predictor: Predictor) -> list[str]:
    """Without the reference."""
    return [label[len(predictor.name) + 1 :] for label in predictor.labels]


def term_formulas(recipe: Recipe, learnt: Learnt | None, basis: Basis | None) -> list[Formula]:
    """In the order of the fitted coefficients."""

    def leaves(predictor: Predictor) -> list[Formula]:
        if predictor.reference is None:
            return [("number", predictor.name)]
        return [("level", predictor.name, level) for level in levels_of(predictor)]

    formulas = [leaf for predictor in recipe.predictors for leaf in leaves(predictor)]
    if learnt:
        for predictor, knots in zip(recipe.splined, learnt.knots, strict=True):
            cubes = [("cube", ("hinge", *leaves(predictor), knot)) for knot in knots.tolist()]
            for weights in spline_weights(knots).tolist():
                parts = [
                    (weight, cube) for weight, cube in zip(weights, cubes, strict=True) if weight
                ]
                formulas.append(("sum", *(parts or [(0.0, cubes[0])])))
        for pair in recipe.interactions:
            first, second = (
                [("shift", *leaves(each), float(learnt.means[each.span.start]))]
                if each.reference is None
                else leaves(each)
                for each in pair
            )
            formulas += [("product", one, other) for one in first for other in second]
    if basis is None:
        return formulas
    kind, functions = "hinge" if basis.has_hinges else "step", [formulas[j] for j in basis.linear]
    for columns, knots in basis.knots:
        for row in knots.tolist():
            # A step sits on an observed value, which must still reach it after rounding.
            edges = row if basis.has_hinges else [at - 1e-12 * abs(at) for at in row]
            pairs = zip(columns, edges, strict=True)
            functions.append(("product", *((kind, formulas[j], at) for j, at in pairs)))
    return functions

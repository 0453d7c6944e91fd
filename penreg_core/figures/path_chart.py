"""The coefficient paths and CV curve, described once: for the page, downloads and reports."""

from typing import Any

import numpy as np

from penreg_core.analysis.fits import Model
from penreg_core.common import Floats, Ints
from penreg_core.report.text.wording import capitalised
from penreg_core.resampling.criteria import Criteria
from penreg_core.resampling.error_curves import best_curve

LISTED = 14  # coefficients shown beside the cursor
MOST_PATHS = 100


def path_chart(
    model: Model,
    factors: Floats | float = 1.0,
    truth: Floats | None = None,
    criteria: Criteria | None = None,
) -> dict[str, Any]:
    """λ decreases from left to right. Of many paths, those that are ever among the largest."""
    cv = model.cv
    order = np.argsort(-cv.lambdas, kind="stable")
    position = np.argsort(order)
    per_sd, sd = model.path.coef_per_sd[order], model.path.column_sd
    shown = _worth_drawing(per_sd, int(position[model.index]))
    threshold = np.where(factors > 0, model.sigma, np.inf) if model.sigma else 0.0
    shown_error = model.family.shown_error
    is_best = best_curve(cv.curves).penalty == cv.penalty
    marks = {"lowest" if is_best else "lowest here": cv.index_min, "one SE": cv.index_1se}
    if criteria:
        marks |= {rule.upper(): criteria.index(rule) for rule in criteria.scores}
        marks["L-curve"] = criteria.index("lcurve")
    return {
        "method": model.penalty.label,
        "colour": model.penalty.colour,
        "order": order.tolist(),
        "lambdas": cv.lambdas[order].tolist(),
        "errorName": capitalised(model.family.words.error.shown),
        "error": shown_error(cv.mean[order]).tolist(),
        "low": shown_error((cv.mean - cv.se)[order]).tolist(),
        "high": shown_error((cv.mean + cv.se)[order]).tolist(),
        "chosen": int(position[model.index]),
        "marks": sorted((int(position[index]), text) for text, index in marks.items()),
        "sigma": model.sigma,
        "axisName": "Coefficient per SD",
        "terms": per_sd.shape[1],
        "kept": np.count_nonzero(np.abs(per_sd) > threshold, axis=1).tolist(),
        "listed": LISTED,
        "paths": [
            {
                "name": model.names[j],
                "values": [float(f"{value:.6g}") for value in per_sd[:, j]],
                "sd": float(sd[j]),
                "truth": None if truth is None else float(truth[j] * sd[j]),
            }
            for j in shown
        ],
    }


def _worth_drawing(per_sd: Floats, chosen: int) -> Ints:
    """The largest at the chosen λ first, then those that lead at any other."""
    size = np.abs(per_sd)
    by_size = np.lexsort((-size.max(axis=0), -size[chosen]))
    if by_size.size <= MOST_PATHS:
        return by_size
    leaders = np.argpartition(-size, LISTED, axis=1)[:, :LISTED]
    is_wanted = np.zeros(by_size.size, dtype=bool)
    is_wanted[leaders[np.take_along_axis(size, leaders, axis=1) > 0]] = True
    is_wanted[by_size[:40]] = True
    return by_size[is_wanted[by_size]]

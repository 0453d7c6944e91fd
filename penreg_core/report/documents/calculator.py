"""A model as one HTML file, which works with nothing installed and nothing fetched."""

import json
from dataclasses import asdict
from importlib.resources import files

import numpy as np

from penreg_core.report.text import prediction
from penreg_core.report.text.wording import capitalised
from penreg_core.saved.model import SavedModel


def calculator(model: SavedModel) -> bytes:
    data = {
        "title": capitalised(prediction.predicted_name(model)),
        "about": prediction.about(model),
        "intervalNote": prediction.interval_sentence(model),
        "equation": "\n".join([*prediction.equation(model), "", prediction.EQUATION_KEY]),
        "synthetic": model.is_synthetic,
        "isRisk": model.family.is_risk,
        "curveTitles": prediction.curve_titles(model),
        "isIncidence": model.kind.has_competing,
        "strata": model.baseline and model.kind.strata,
        "start": model.baseline and model.kind.start,
        "levels": model.outcome_levels if prediction.margin_names(model) else [],
        "margins": prediction.margin_names(model),
        "byClass": model.family.has_class_columns,
        "inputs": [
            asdict(each) | {"title": each.title, "accepted": each.accepted} for each in model.inputs
        ],
        "intercepts": np.ravel(model.intercept).tolist(),
        "terms": [(np.ravel(term.coef).tolist(), term.formula) for term in model.terms],
        "margin": model.margin,
        "spread": model.spread,
        "baseline": model.baseline and asdict(model.baseline),
        "seenRange": model.seen_range,
        "declaredRange": model.declared_range,
    }
    # With no "<" left, a name cannot end the script element.
    inert = json.dumps(data).replace("<", "\\u003c")
    template = files(__package__).joinpath("calculator.html").read_text("utf-8")
    template = template.replace("ON_OUTCOME_SCALE", model.family.words.javascript)
    return template.replace("MODEL_AS_JSON", inert).encode()

"""A saved model's predictions and its equation, in words."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pprint import pformat

import numpy as np
import pandas as pd

from penreg_core.analysis.new_rows import Scored
from penreg_core.common import Floats
from penreg_core.outcomes.categories import Categories
from penreg_core.report.text.wording import capitalised, label, number
from penreg_core.saved.formula import Formula
from penreg_core.saved.model import Prediction, SavedModel, Values
from penreg_core.tables.questions import count_of
from penreg_core.tables.table import Table

DIGITS = 8


def predicted_name(model: SavedModel) -> str:
    kind, hint = model.kind, model.outcome_hint
    for each in model.reading.durations:  # a status that was made from a date goes by its name
        kind = (
            replace(kind, status=each.end, event=None)
            if each.status and each.status == kind.status
            else kind
        )
    unit = "" if hint in model.outcome.casefold() else f" ({hint})"
    horizon = model.baseline.horizon if model.baseline else None
    return model.family.predicted(model.outcome, kind, unit, horizon)


def shown(model: SavedModel, value: float) -> str:
    if not model.family.is_risk:
        return number(value, 4)
    # No model knows a risk to be nil, or certain.
    return (
        "under 0.1%"
        if value < 0.001
        else "over 99.9%"
        if value > 0.999
        else f"{number(100 * value)}%"
    )


def as_typed(model: SavedModel, values: Values, name: str) -> str:
    (value,), levels = values[name], model.input_named[name].levels
    return "missing" if np.isnan(value) else levels[int(value)] if levels else f"{value:g}"


def about(model: SavedModel) -> str:
    events = "" if model.n_events is None else f" with {model.n_events:,} events"
    origin = "synthetic rows" if model.is_synthetic else "rows"
    return (
        f"{label(model.method)}, λ = {number(model.strength)}, fitted to {model.n_rows:,} {origin}"
        f"{events}. It uses {count_of(len(model.inputs), 'predictor')}."
    )


def interval_sentence(model: SavedModel) -> str:
    """With what the prediction assumes."""
    return f"{model.family.assumption(model.kind)} {_interval(model)}".strip()


def _interval(model: SavedModel) -> str:
    if model.margin is not None:
        return (
            "The interval should hold the outcome of 95% of patients like those fitted. It is "
            "conformal: its width comes from the model's misses on patients that it had not seen."
        )
    if model.spread:
        return (
            "The 95% interval shows how far this estimate would move with another sample, at the "
            "same λ. It leaves out the bias that shrinking adds, and it is not a range of outcomes."
        )
    return "There were too few patients or events to give an interval."


def scored_frame(model: SavedModel, scored: Scored) -> pd.DataFrame:
    _, value, low, high, _ = scored.prediction
    notes = np.full(value.size, "", dtype=object)
    notes[list(scored.remarks)] = [scored.note(row) for row in scored.remarks]
    if not isinstance(family := model.family, Categories):
        columns = {capitalised(predicted_name(model)): value, "95% from": low, "95% to": high}
        return pd.DataFrame({"Row": scored.row_numbers, **columns, "Note": notes})
    chances = zip(family.levels, family.chances(value).T, strict=True)
    columns = {f"Chance of {model.outcome} = {level}": chance for level, chance in chances}
    for k, name in enumerate(family.margin_names()):
        title = f"Chance of {model.outcome} {name}"
        columns |= {
            title: value[:, k],
            f"{title}, 95% from": low[:, k],
            f"{title}, 95% to": high[:, k],
        }
    return pd.DataFrame({"Row": scored.row_numbers, **columns, "Note": notes})


def margin_names(model: SavedModel) -> list[str]:
    """Empty unless a patient gets several risks."""
    names = model.family.margin_names() if isinstance(model.family, Categories) else []
    return [f"{model.outcome} {name}" for name in names]


def level_chances(model: SavedModel, risks: Floats) -> dict[str, float]:
    assert isinstance(model.family, Categories)
    return dict(zip(model.family.levels, model.family.chances(risks).tolist(), strict=True))


def margins_frame(model: SavedModel, prediction: Prediction) -> pd.DataFrame:
    """For one patient."""
    value, low, high = ([shown(model, x) for x in part[0]] for part in prediction[1:4])
    frame = pd.DataFrame({"Outcome": margin_names(model), "Chance": value})
    return frame.assign(**{"95% from": low, "95% to": high}) if model.spread else frame


def with_columns(frame: pd.DataFrame, model: SavedModel, table: Table) -> pd.DataFrame:
    """With every column of the file as it came. The first that is no predictor, such as a bed or
    an ID, goes in front, to say whose a row is."""
    used = {table.match(name) for name in model.input_named}
    whose = [name for name in table.names if name not in used and name not in frame][:1]
    own = pd.DataFrame(
        {
            f"{name} (in the file)" if name in frame else name: table.as_it_came(name)
            for name in table.names
        }
    )
    parts = [frame.iloc[:, :1], own[whose], frame.iloc[:, 1:], own.drop(columns=whose)]
    return pd.concat(parts, axis=1)


def settings_text(settings: object) -> str:
    return pformat(settings, width=90, sort_dicts=False)


def scored_sentence(scored: Scored) -> str:
    total, skipped = scored.row_numbers.size, int(np.sum(~scored.prediction.is_known))
    flagged = len(scored.remarks) - skipped
    return f"{total - skipped:,} of {total:,} rows were scored." + (
        f" {flagged:,} of those carry a note." if flagged else ""
    )


def equation(model: SavedModel) -> list[str]:
    """Lines from which a reader can work out any prediction."""

    def written(name: str, intercept: float, coef: Iterable[float]) -> list[str]:
        terms = (
            (each, _written(model, term.formula))
            for each, term in zip(coef, model.terms, strict=True)
        )
        return [
            f"{name} = {_figure(intercept)}",
            *(f"    {_signed(x)} × {text}" for x, text in terms if x),
        ]

    coef, link = np.array([term.coef for term in model.terms]), model.family.words.prediction
    intercepts, margins = np.ravel(model.intercept), margin_names(model)
    if model.family.has_class_columns:
        each = zip(margins, intercepts, coef.reshape(-1, len(margins)).T, strict=True)
        lines = [
            line for name, first, own in each for line in written(f"For {name}, η", first, own)
        ]
        return [*lines, f"A class's chance = {link}"]
    if margins:
        cuts = (
            f"For {name}, α = {_figure(x)}" for name, x in zip(margins, intercepts, strict=True)
        )
        last = "A single grade's chance is the difference between two neighbouring ones."
        return [*written("η", 0.0, coef), *cuts, f"Its chance = {link}", last]
    if model.baseline:
        is_tabled = model.kind.strata or model.kind.start
        link = link.format(
            hazard="H" if is_tabled else _figure(model.baseline.at(model.baseline.horizon))
        )
    if declared := model.declared_range:
        link = f"min(max(η, {_figure(declared[0])}), {_figure(declared[1])})"
    lines = [*written("η", intercepts[0], coef), f"prediction = {link}"]
    return [*lines, *_hazard_lines(model), f"That is the {predicted_name(model)}."]


def _hazard_lines(model: SavedModel) -> list[str]:
    if model.baseline and model.kind.start:
        start, horizon = _name(model.kind.start), model.baseline.horizon
        return [f"H is the cumulative hazard at {start} + {horizon:g}, less that at {start}."]
    if not (model.baseline and model.kind.strata):
        return []
    return [
        f"For {_name(model.kind.strata)} = {_name(level)}, H = "
        f"{_figure(model.baseline.at(model.baseline.horizon, k))}"
        for k, level in enumerate(model.input_named[model.kind.strata].levels)
    ]


def curve_titles(model: SavedModel) -> tuple[str, str]:
    time = f"Time after {model.kind.start}" if model.kind.start else model.outcome
    return time, "Cumulative incidence" if model.kind.has_competing else "Free of the event"


def baseline_sentence(model: SavedModel) -> str:
    if model.kind.start:
        return "The equation's cumulative hazard. It is linear between these times."
    return "For another horizon, put its hazard into the equation."


EQUATION_KEY = "[…] is 1 if it is true, and 0 if not. log is the natural logarithm."


def baseline_frame(model: SavedModel) -> pd.DataFrame:
    """For other horizons: the hazard that takes the place of the equation's."""
    assert model.baseline is not None
    times = np.array(model.baseline.times)
    step = np.median(np.diff(times)) * (20 if times.size > 150 else 10)
    is_round = np.isclose(times / step, np.round(times / step))
    if not model.kind.start:
        times = times[is_round & (times > 0) | (times == model.baseline.horizon)]
    strata = model.input_named[model.kind.strata].levels if model.kind.strata else ()
    titles = [f"{model.kind.strata} = {level}" for level in strata] or [
        "Cumulative hazard at η = 0"
    ]
    hazards = {title: model.baseline.at(times, k) for k, title in enumerate(titles)}
    return pd.DataFrame({"Time": times, **hazards})


def _figure(value: float) -> str:
    return f"{value + 0.0:.{DIGITS}g}".replace("-", "−", int(value < 0))


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {_figure(abs(value))}"


def _name(text: str) -> str:
    return text if re.fullmatch(r"[^\W\d]\w*", text) and text != "η" else f"“{text}”"


def _written(model: SavedModel, formula: Formula) -> str:
    match formula:
        case ["number", name]:
            forms = {"": "{}", "log": "log({})", "log1p": "log({} + 1)"}
            return forms[model.input_named[name].transform].format(_name(name))
        case ["level", name, level]:
            return f"[{_name(name)} = {_name(level)}]"
        case ["shift", of, at]:
            return f"({_written(model, of)} {_signed(-at)})"
        case ["hinge", of, at]:
            return f"max({_written(model, of)} {_signed(-at)}, 0)"
        case ["step", of, at]:
            return f"[{_written(model, of)} ≥ {_figure(at)}]"
        case ["cube", of]:
            return f"{_written(model, of)}³"
        case ["product", *factors]:
            return " × ".join(_written(model, each) for each in factors)
    parts = (f"{_signed(weight)} × {_written(model, of)}" for weight, of in formula[1:])
    return f"({' '.join(parts).removeprefix('+ ')})"

"""What a saved model's file holds, and how each older version becomes the next.

These keys are the format. To change one, add a migration, and a fixture in tests/models.
"""

from typing import Any, Literal, TypedDict

from penreg_core.saved.files import Content


class InputEntry(TypedDict):
    name: str
    levels: tuple[str, ...]
    transform: Literal["", "log", "log1p"]
    unit: str
    low: float
    high: float
    typical: float
    fill: tuple[float, ...]
    hint: str
    has_two_values: bool


class TermEntry(TypedDict):
    name: str
    coef: float | tuple[float, ...]
    mean: float
    formula: tuple[Any, ...]


class BaselineEntry(TypedDict):
    times: tuple[float, ...]
    hazard: tuple[float, ...]
    horizon: float
    by_stratum: tuple[tuple[float, ...], ...]


class KindEntry(TypedDict):
    family: str
    event: str | tuple[str, ...] | None
    status: str | None
    exposure: str | None
    ties: str
    censored: tuple[str, ...]
    competing: tuple[str, ...]
    other_time: str | None
    start: str | None
    unit: str | None
    trials: str | None
    counts_non_events: bool
    levels: tuple[str, ...]
    reference: str | None
    at_least: str | None
    strata: str | None
    competing_in: str | None


class CorrectionEntry(TypedDict):
    missing: tuple[str, ...]
    real: tuple[str, ...]
    renamed: tuple[tuple[str, str], ...]
    blank: str


class DurationEntry(TypedDict):
    name: str
    start: str
    end: str
    last_seen: str | None
    unit: str


class ReadingEntry(TypedDict):
    """How the model's own table was read, and so how a new one is."""

    answers: dict[str, list[str]]
    corrections: dict[str, CorrectionEntry]
    durations: list[DurationEntry]
    count: str | None
    missing: str | None


class ModelEntry(TypedDict):
    outcome: str
    outcome_hint: str
    outcome_levels: tuple[str, ...]
    kind: KindEntry
    reading: ReadingEntry
    percent_as_fraction: bool
    weight_column: str | None
    patient_column: str | None
    method: str
    strength: float
    parameter: float | None
    n_rows: int
    n_events: int | None
    is_synthetic: bool
    inputs: list[InputEntry]
    intercept: float | tuple[float, ...]
    terms: list[TermEntry]
    seen_range: tuple[float, float] | None
    declared_range: tuple[float, float] | None
    margin: float | None
    spread: tuple[tuple[float, ...], ...]
    baseline: BaselineEntry | None
    seed: int
    settings: dict[str, Any]  # a record for people: no prediction depends on it
    versions: dict[str, str]


def _to_version_2(old: Content) -> Content:
    """In version 1, what a prediction needs of the settings was read from the settings."""
    settings, columns = old["settings"], old["settings"]["columns"]
    unused: Content = dict.fromkeys(("other_time", "start", "unit", "trials"))
    unused |= {"censored": [], "competing": [], "counts_non_events": False}
    reading: Content = {"corrections": {}, "durations": [], "count": None}
    return old | {
        "outcome_hint": old.get("outcome_hint", ""),
        "kind": old["kind"] | unused,
        "reading": reading | {key: columns[key] for key in ("answers", "missing")},
        "inputs": [{"hint": "", **each, "has_two_values": False} for each in old["inputs"]],
        "declared_range": settings["final"]["outcome_range"],
        "seed": settings["plan"]["seed"],
    }


def _to_version_3(old: Content) -> Content:
    """Version 2 had no grades, classes or strata."""
    unused: Content = dict.fromkeys(("reference", "at_least", "strata", "competing_in"))
    return old | {
        "kind": old["kind"] | unused | {"levels": [], "start": None},
        "baseline": old["baseline"] and old["baseline"] | {"by_stratum": []},
    }


MIGRATIONS = (_to_version_2, _to_version_3)

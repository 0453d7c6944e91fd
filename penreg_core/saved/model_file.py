"""Between a finished model and its file."""

from pathlib import Path
from typing import Any

from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.saved import model_schema as schema
from penreg_core.saved.files import Content, FileFormat, read_file, write_whole
from penreg_core.saved.model import Baseline, Input, SavedModel, Term
from penreg_core.tables.choices import ColumnChoices, Correction, Duration


def _entry(value: object, keys: Any) -> Content:
    return {key: getattr(value, key) for key in keys.__annotations__}


def _pack(model: SavedModel) -> Content:
    reading = model.reading
    return _entry(model, schema.ModelEntry) | {
        "kind": _entry(model.kind, schema.KindEntry),
        "reading": _entry(reading, schema.ReadingEntry)
        | {
            "answers": {name: sorted(each) for name, each in reading.answers.items()},
            "corrections": {
                name: _entry(each, schema.CorrectionEntry)
                for name, each in reading.corrections.items()
            },
            "durations": [_entry(each, schema.DurationEntry) for each in reading.durations],
        },
        "inputs": [_entry(each, schema.InputEntry) for each in model.inputs],
        "terms": [_entry(each, schema.TermEntry) for each in model.terms],
        "baseline": model.baseline and _entry(model.baseline, schema.BaselineEntry),
    }


def _unpack(entry: Content) -> SavedModel:
    reading = entry["reading"]
    parts: Content = {
        "kind": OutcomeKind(**entry["kind"]),
        "reading": ColumnChoices(
            entry["outcome"],
            answers={name: frozenset(each) for name, each in reading["answers"].items()},
            corrections={name: Correction(**each) for name, each in reading["corrections"].items()},
            durations=tuple(Duration(**each) for each in reading["durations"]),
            count=reading["count"],
            missing=reading["missing"],
        ),
        "inputs": tuple(Input(**each) for each in entry["inputs"]),
        "terms": tuple(Term(**each) for each in entry["terms"]),
        "baseline": entry["baseline"] and Baseline(**entry["baseline"]),
    }
    return SavedModel(**entry | parts)


MODEL_FILE = FileFormat(
    "model", schema.ModelEntry, _pack, _unpack, schema.MIGRATIONS, is_sealed=True
)


def save_model(model: SavedModel, path: Path | str) -> None:
    write_whole(path, MODEL_FILE.write(model))


def open_model(path: Path | str) -> SavedModel:
    return MODEL_FILE.read(read_file(path))

"""Results to standard output; progress and notes to standard error."""

import json
import math
import sys
from collections.abc import Iterable
from typing import Any

import pandas as pd

from penreg_core.errors import PenRegError
from penreg_core.tables.questions import Unanswered


def tell(notes: Iterable[str]) -> list[str]:
    notes = list(notes)
    for note in notes:
        print(note, file=sys.stderr)
    return notes


def explanation(error: PenRegError, can_accept: bool) -> str:
    """With the options that would put it right."""
    if not isinstance(error, Unanswered):
        return f"{error} (Option: {error.flag})" if error.flag else str(error)
    lines = ["Nothing was fitted, because the file could be read in more than one way."]
    for question in error.questions[:20]:
        lines.append(question.text)
        for answer, wording in question.choices.items():
            likely = " (likely)" if answer == question.likely else ""
            lines.append(f"    {question.options[answer].flag}: {wording}{likely}")
    n_likely = sum(bool(question.likely) for question in error.questions)
    if can_accept and n_likely:
        which = "each" if n_likely == len(error.questions) else "each that has one"
        lines.append(f"--accept takes the likely answer to {which} ({n_likely:,} in all).")
    return "\n".join(lines)


def show_progress(fraction: float) -> None:
    if sys.stderr.isatty():
        print(f"\r{fraction:4.0%}" if fraction < 1 else "\r    \r", end="", file=sys.stderr)


def print_frame(frame: pd.DataFrame) -> None:
    print(frame.to_string(index=False, na_rep="", float_format="{:.6g}".format), end="\n\n")


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(_finite(result), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""Results to standard output; progress and notes to standard error."""

import json
import math
import sys
from collections.abc import Iterable
from typing import Any

import pandas as pd


def tell(notes: Iterable[str]) -> list[str]:
    notes = list(notes)
    for note in notes:
        print(note, file=sys.stderr)
    return notes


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

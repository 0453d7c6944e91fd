"""Every lesson, in order."""

from dataclasses import replace

from penreg_core.analysis.sources import Source
from penreg_core.lessons import (
    adjusting,
    bias_variance,
    correlated,
    curves,
    genes,
    huber,
    ill_posed,
    priors,
    shapes,
)

LESSONS = [
    module.LESSON
    for module in (
        ill_posed,
        shapes,
        priors,
        huber,
        adjusting,
        bias_variance,
        correlated,
        genes,
        curves,
    )
]


def open_lesson(number: int, part: int, *values: object) -> Source:
    """The data of a lesson's part, at its controls' values."""
    source = LESSONS[number - 1].parts[part].view(*values).data()
    return replace(source, opening=f"open_lesson{(number, part, *values)!r}")

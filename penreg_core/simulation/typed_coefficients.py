"""Coefficients as they are typed: "3, 1.5, 0×2, 2" has a run of two zeros."""

import re
from collections.abc import Iterable
from itertools import groupby

from penreg_core.errors import InputError
from penreg_core.tables import limits

_RUN = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?:×(\d{1,9}))?", re.IGNORECASE)


def parse_runs(text: str) -> tuple[float, ...]:
    tidy = re.sub(r"\s*[×xX*]\s*", "×", text.replace("−", "-")).strip().strip("[]()")
    tidy = re.sub(r"\s+,\s*", ", ", tidy)
    items = re.split(r"\s*;\s*|,?\s+", tidy.rstrip(",; "))
    # In "0,5; 1,5" the commas are decimal marks; in "3,0,0" they separate.
    if "." not in tidy and len(items) > 1:
        if ";" not in tidy and any("," in item for item in items) and ", " in tidy:
            raise InputError(
                "A comma in the coefficients could be a decimal mark or a separator. Write "
                "decimals with a point, or separate the values with semicolons."
            )
        items = [item.replace(",", ".") for item in items]
    values: list[float] = []
    for item in filter(None, ",".join(items).split(",")):
        if not (run := _RUN.fullmatch(item)):
            raise InputError(
                f"The coefficients could not be read at “{item[:30]}”. Type values such as "
                "3, 1.5, 0×6, where 0×6 is a run of six zeros."
            )
        count = int(run[2] or 1)
        if not count:
            raise InputError(f"“{item}” is a run of no values. The value comes first, as in 0×6.")
        limits.check_shape(1, len(values) + count, "simulation")
        values += [float(run[1])] * count
    return tuple(values)


def as_runs(values: Iterable[float]) -> str:
    runs = ((value, len(list(run))) for value, run in groupby(values))
    return ", ".join(f"{value:.15g}" + (f"×{count}" if count > 1 else "") for value, count in runs)

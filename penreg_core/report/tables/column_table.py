"""One row for each column of a table: its role, and a glimpse of its values."""

import numpy as np
import pandas as pd

from penreg_core.report.text.wording import listed, number
from penreg_core.tables.choices import ROLES, TRANSFORMS, ColumnChoices
from penreg_core.tables.column import Column
from penreg_core.tables.design.build import Design
from penreg_core.tables.meaning.inquiry import Assigned, column_of
from penreg_core.tables.questions import count_of
from penreg_core.tables.table import Table

AS_IS = "As it is"
_BINS = 12


def values_sentence(column: Column) -> str:
    n_missing = count_of(int(column.missing.sum()), "row")
    if column.kind == "empty" or not column.has_at_most(2 * _BINS):
        found = _glimpse(column, as_levels=False)[1] or "empty"
    else:
        codes, levels = column.categories
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        found = ", ".join(
            f"{level} ({count:,})" for level, count in zip(levels, counts, strict=True)
        )
    return f"Now read as: {found}; missing in {n_missing}."


def column_frame(
    assigned: list[Assigned], choices: ColumnChoices, design: Design | None
) -> pd.DataFrame:
    references = dict(choices.references)
    if design:
        references = {
            each.name: each.reference for each in design.recipe.predictors if each.reference
        }
    rows = []
    for column, role, reason in assigned:
        name = column.name
        if design and role != "out":
            reason = design.columns_left_out.get(name, reason)
        distribution, values = _glimpse(column, as_levels=role == "category")
        is_category = role == "category" and name in references
        rows.append(
            {
                "Column": name,
                "Role": ROLES[role],
                "Distribution": distribution,
                "Values": values,
                "Missing": int(column.missing.sum()),
                "Reference level": references[name] if is_category else None,
                "Form": TRANSFORMS.get(choices.transforms.get(name, ""), AS_IS)
                if role == "number"
                else None,
                "Penalty factor": choices.factors.get(name, 1.0)
                if role in ("number", "category")
                else None,
                "Notes": "; ".join(filter(None, [column.label, reason, *column.notes])),
            }
        )
    return pd.DataFrame(rows)


def preview_frame(table: Table, choices: ColumnChoices | None, n_rows: int = 200) -> pd.DataFrame:
    """The first rows and columns, as they were understood."""
    shown: dict[str, object] = {}
    choices = choices or ColumnChoices("")
    for name in table.with_durations(choices).names[:100]:
        column = column_of(table, choices, name)
        if column.kind in ("number", "empty") and column.numbers is not None:
            shown[name] = column.numbers[:n_rows]
        else:
            codes, levels = column.categories
            shown[name] = [levels[code] if code >= 0 else None for code in codes[:n_rows]]
    return pd.DataFrame(shown, index=table.row_numbers[:n_rows])


def _glimpse(column: Column, as_levels: bool) -> tuple[list[int], str]:
    if column.kind == "empty":
        return [], ""
    if column.kind == "number" and column.numbers is not None and not as_levels:
        known = column.numbers[~np.isnan(column.numbers)]
        low, high = known.min(), known.max()
        bins = ((known - low) / ((high - low) or 1) * (_BINS - 1e-9)).astype(np.intp)
        return np.bincount(bins, minlength=_BINS).tolist(), f"{number(low, 4)} to {number(high, 4)}"
    codes, levels = column.categories
    if len(levels) > 2 * _BINS:
        return [], f"{len(levels):,} different values"
    return np.bincount(codes + 1)[1:].tolist(), listed(list(levels), 4)

"""Analyses that between them use every kind of term, and the printed equation read back."""

import re

import numpy as np
from support import INPUTS

from penreg_core import (
    ColumnChoices,
    Final,
    FoldPlan,
    HighlyAdaptiveLasso,
    Huber,
    Lasso,
    LinearConstraint,
    OutcomeKind,
    Ridge,
    Settings,
    analyse,
    open_file,
)

CURVED = {
    "transforms": {"age": "spline", "glucose": "log"},
    "interactions": (("sex", "glucose"), ("age", "subtype")),
}
ORDERED = LinearConstraint({"subtype=PACI": 1.0, "subtype=TACI": -1.0}, ">=", 0.0)
ANALYSES = {
    "gaussian": (
        "missing_blank.csv",
        ColumnChoices("barthel_12w", missing="multiple", imputations=2, **CURVED),
        Huber(),
        Final(outcome_range=(0.0, 20.0)),
    ),
    "binomial": (
        "clean.csv",
        ColumnChoices(
            "sex",
            kind=OutcomeKind(event="M"),
            transforms={"nihss": "log1p"},
            bounds={"age": (None, 0.0)},
            constraints=(ORDERED,),
        ),
        Ridge(),
        Final(),
    ),
    "poisson": (
        "clean.csv",
        ColumnChoices("nihss", kind=OutcomeKind(exposure="age")),
        HighlyAdaptiveLasso(2, 0, 4),
        Final(),
    ),
    "cox": (
        "clean.csv",
        ColumnChoices("barthel_12w", kind=OutcomeKind(status="sex", event="M")),
        HighlyAdaptiveLasso(1, 1, 4),
        Final(horizon=14.5),
    ),
    "lasso": ("clean.csv", ColumnChoices("barthel_12w"), Lasso(), Final()),
}


def analysis_of(name):
    file, columns, penalty, final = ANALYSES[name]
    lambdas = (0.3,) if name == "lasso" else (0.03, 0.01)
    return analyse(
        open_file(INPUTS / file), Settings(columns, (penalty,), lambdas, FoldPlan(3), final=final)
    )


def worked_out(lines, patient):
    """The printed equation, as a reader with a calculator would take it."""
    signs = {"−": "-", "×": "*", "³": "**3", "≥": ">=", "[": "(", "]": ")"}
    *sum_lines, last, _ = lines
    names = {"log": np.log, "exp": np.exp, "max": max, "min": min, **patient}
    for line in (" ".join(sum_lines), last):
        name, _, formula = line.partition(" = ")
        formula = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", formula)
        names[name] = eval(formula.translate(str.maketrans(signs)), names)
    return names["prediction"]

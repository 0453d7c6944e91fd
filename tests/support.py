"""Data and independent checks that several test files use."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parent.parent
INPUTS = ROOT / "tests" / "inputs"
SHARED = ROOT.parent / "shared"


def skip_outside_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(f"Required in CI: {reason}")
    pytest.skip(reason)


def shared(name):
    if not (SHARED / name).exists():
        skip_outside_ci(f"the reference material ../shared/{name} is not beside this clone")
    return SHARED / name


def reference_cases(*files, where=lambda case: True):
    """Parametrise `case` over reference answers. Without them, one case that `case_data` skips."""
    cases = [
        pytest.param(case, id=f"{file}-{case['id']}")
        for file in files
        if (path := SHARED / "reference" / f"{file}.json").exists()
        for case in json.loads(path.read_text("utf-8"))["cases"]
        if where(case)
    ]
    return pytest.mark.parametrize("case", cases or [None])


def case_frame(case):
    """The case's complete rows, as the file has them."""
    shared("reference")
    frame = pd.read_csv(shared(f"datasets/{case['data']}"), keep_default_na=False, na_values=[""])
    used = {name.split("=")[0] for name in case["columns"]}
    used |= {case[key] for key in ("outcome", "event", "exposure") if key in case}
    frame = frame.dropna(subset=list(used - {case["event"]} if "status" in case else used))
    assert len(frame) == case["n"]
    return frame


def case_data(case):
    frame = case_frame(case)
    columns = [
        frame[name.split("=")[0]] == name.split("=")[1] if "=" in name else frame[name]
        for name in case["columns"]
    ]
    y = frame[[case["outcome"], case["event"]]] if "event" in case else frame[case["outcome"]]
    return np.column_stack(columns).astype(float), y.to_numpy(float)


def problem(seed, n_rows=60, n_features=8, noise=1.0):
    """Correlated predictors on different scales, half of them with an effect."""
    generator = np.random.default_rng(seed)
    Z = generator.standard_normal((n_rows, n_features)) + generator.standard_normal((n_rows, 1))
    coef = generator.standard_normal(n_features) * (np.arange(n_features) % 2 == 0)
    y = 3 + Z @ coef + noise * generator.standard_normal(n_rows)
    return Z * generator.uniform(0.1, 10, n_features) + generator.normal(0, 5, n_features), y


def outcome_for(family, seed, n_rows, n_features):
    """Predictors, and an outcome of that family with a moderate signal. Times have ties."""
    X, y = problem(seed, n_rows, n_features)
    generator, eta = np.random.default_rng(seed + 1), (y - y.mean()) / y.std()
    if family == "binomial":
        return X, (generator.logistic(size=n_rows) < eta).astype(float)
    if family == "poisson":
        return X, generator.poisson(np.exp(0.5 + eta / 2)).astype(float)
    if family == "gaussian":
        return X, y
    return X, np.column_stack(
        [np.ceil(8 * generator.exponential(np.exp(-eta / 2))), generator.random(n_rows) < 0.7]
    )


def standardised(X, weights=None):
    """Z and the columns' SDs, by the definition."""
    centred = X - X[0]
    centred = centred - np.average(centred, axis=0, weights=weights)
    sd = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return centred / np.where(sd > 0, sd, 1), sd


def other_patients(file, folder):
    """The same columns, each shuffled by itself."""
    generator = np.random.default_rng(0)
    frame = pd.read_csv(file).apply(lambda column: generator.permutation(column.to_numpy()))
    frame.to_csv(folder / "others.csv", index=False)
    return folder / "others.csv"


def program(name):
    """One that `.ci/run` installs."""
    return shutil.which(name) or skip_outside_ci(f"{name} is not installed")

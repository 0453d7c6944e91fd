"""Every equivalent that is printed for another tool is run in that tool."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import sklearn.linear_model
from sklearn.preprocessing import StandardScaler
from support import ROOT, outcome_for, program, standardised

from penreg_core import (
    AdaptiveLasso,
    ColumnChoices,
    ElasticNet,
    FoldPlan,
    GroupLasso,
    Huber,
    Lasso,
    LassoRefit,
    OutcomeKind,
    RelaxedLasso,
    Ridge,
    Settings,
    analyse,
)
from penreg_core.analysis.sources import Source, table_of
from penreg_core.report.text.equivalents import equivalents

PENALTIES = (Ridge(), Lasso(), ElasticNet(0.4), AdaptiveLasso(1.0), RelaxedLasso(0.5), LassoRefit())
PENALTIES += (GroupLasso((0, 0, 1, 1)), GroupLasso((0, 0, 1, 1), False), Huber(0.2))
CASES = [
    (family, extra)
    for family in ("gaussian", "binomial", "poisson", "cox")
    for extra in (
        "",
        "weights",
        "factors",
        "bounds",
        *{"poisson": ["exposure"], "cox": ["breslow"]}.get(family, []),
    )
]


def fitted(family, extra):
    X, y = outcome_for(family, 5, 150, 4)
    spread = np.random.default_rng(0).uniform(0.5, 4, 150)
    columns = dict(zip("abcd", X.T, strict=True)) | {"w": spread}
    columns |= {"y": y[:, 0], "s": y[:, 1]} if family == "cox" else {"y": y}
    kind = OutcomeKind(
        family,
        event="1" if family in ("binomial", "cox") else None,
        status="s" if family == "cox" else None,
        exposure="w" if extra == "exposure" else "",
        ties="breslow" if extra == "breslow" else "efron",
    )
    choices = ColumnChoices(
        "y",
        {"w": "weight" if extra == "weights" else "out"},
        factors={"a": 0.0, "b": 3.0} if extra == "factors" else {},
        bounds={"a": (0.0, None), "c": (0.0, None)} if extra == "bounds" else {},
        kind=kind,
    )
    source = Source("synthetic", table_of(columns, "test"))
    fits = analyse(source, Settings(choices, PENALTIES, (0.04,), FoldPlan(2))).fits
    printed = [
        (model, *each)
        for model in fits.models("min").values()
        for each in equivalents(fits, model).items()
    ]
    return X, y, spread if extra == "weights" else np.ones(150), pd.DataFrame(columns), printed


def in_r(environment, lines, frame, folder):
    frame.to_csv(folder / "data.csv", index=False)
    start = (
        'd <- read.csv("data.csv"); x <- as.matrix(d[1:4]); show <- function(b) '
        'cat(sprintf("%.10g", tail(as.numeric(b), 4)), "\\n")'
    )
    (folder / "fit.R").write_text("\n".join([start, *lines]))
    rscript = program(ROOT / ".r" / environment / "bin" / "Rscript")
    done = subprocess.run([rscript, "fit.R"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return np.loadtxt(done.stdout.splitlines(), ndmin=2)


@pytest.mark.parametrize(("family", "extra"), CASES)
def test_each_printed_equivalent_gives_the_same_fit(family, extra, tmp_path):
    X, y, weights, frame, printed = fitted(family, extra)
    Z, sd = standardised(X, weights)
    response = "cbind(time = d$y, status = d$s)" if family == "cox" else "d$y"
    given = {
        "weights": ", weights = d$w",
        "exposure": ", offset = log(d$w)",
        "bounds": ", lower.limits = c(0, -Inf, 0, -Inf)",
    }.get(extra, "")
    in_glmnet, in_grpreg = [], []
    for model, tool, text in printed:
        if tool == "glmnet":
            arguments, _, reading = text.partition("; in coef()")
            call = (
                f'glmnet::glmnet(x, {response}, family = "{family}", {arguments}{given}, '
                "control = list(thresh = 1e-14))"
            )
            in_glmnet.append((model, f"show(coef({call}{reading}))"))
        elif tool.startswith("gglasso"):
            loss, labels = ("ls", "d$y") if family == "gaussian" else ("logit", "2 * d$y - 1")
            sds = "s <- apply(x, 2, sd) * sqrt(149 / 150)"
            call = (
                f'gglasso::gglasso(scale(x, scale = s), {labels}, c(1, 1, 2, 2), "{loss}", '
                f"{text}, eps = 1e-16)"
            )
            in_glmnet.append((model, f"{sds}; show(coef({call})[-1] / s)"))
        elif tool == "grpreg":
            call = (
                f'grpreg::grpreg(x, d$y, c(1, 1, 2, 2), family = "{family}", {text}, eps = 1e-10)'
            )
            in_grpreg.append((model, f"show(coef({call}))"))
        elif tool == "scikit-learn":
            share = {"sample_weight": weights / weights.mean()} if "sample_weight" in text else {}
            scaler = StandardScaler().fit(X, **share)
            other = eval(text.partition(", after")[0], vars(sklearn.linear_model))
            other.set_params(tol=1e-10, max_iter=10**5).fit(scaler.transform(X), y, **share)
            assert other.coef_.ravel() == pytest.approx(model.coef_per_sd, abs=1e-5), text
        elif model.penalty.is_separable and model.penalty.name in ("ridge", "huber") and not extra:
            # The paper's objective, RSS/2 + λ Σ ψ, is stationary there.
            strength, b = float(text.split()[2].rstrip(",")), model.coef_per_sd
            pull = strength * np.clip(b, -(model.sigma or np.inf), model.sigma or np.inf)
            assert (y - y.mean() - Z @ b) @ Z == pytest.approx(pull, rel=1e-6)
    assert len(in_glmnet) >= 4
    for environment, calls in (("glmnet", in_glmnet), ("grpreg", in_grpreg)):
        found = in_r(environment, [call for _, call in calls], frame, tmp_path) if calls else []
        for (model, call), coef in zip(calls, found, strict=True):
            assert coef * sd == pytest.approx(model.coef_per_sd, abs=2e-4), call

"""The paper's tables, against the printed figures and against CVXPY."""

import json
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from support import shared

from penreg_core.common import last_of
from penreg_core.report.text.study import paper_frame, paper_verdict
from penreg_core.simulation import paper
from penreg_core.simulation.presets import PRESETS
from penreg_core.simulation.replicates import run


def tally_of(experiment):
    return last_of(run(experiment)).tallies[0]


def test_the_bundled_figures_are_the_published_ones():
    published = json.loads(shared("paper/published.json").read_text("utf-8"))
    for example in published["simulations"]["examples"]:
        number = example["example"]
        design, scenario = paper.EXAMPLES[number], paper.EXAMPLES[number].scenario(0)
        runs = [run["value"] for run in example["beta_runs"] for _ in range(run["count"])]
        assert scenario.coef.tolist() == runs
        assert (design.n_rows, design.noise_sd) == (example["n"], example["noise_sd"])
        assert design.printed_replicates == example["replicates"]
        for ours, row in zip(paper.printed(number), example["rows"], strict=True):
            assert (ours.method.name, ours.method.parameters) == (row["method"], row["parameters"])
            assert (ours.mse, ours.se) == (row["mse"], row["printed_sd"])
            assert ours.nonzero == row["nonzero"] or row["nonzero"] == "all"


@pytest.mark.parametrize("example", paper.EXAMPLES)
def test_every_printed_error_is_within_three_standard_errors(example):
    tally = tally_of(paper.experiment(example, "paper"))
    assert tally.replicates == (100 if example in (4, 6) else 500)
    for row, mse, se in zip(paper.printed(example), tally.mean(), tally.se(), strict=True):
        assert abs(mse - row.mse) < 3 * np.hypot(se, row.se)
    if example == 4:  # counts that no recipe reproduced must be shown as such
        flags = paper_frame(4, tally).set_index("Method")["Does not reproduce"]
        assert flags["Adaptive lasso"] == flags["Elastic net"] == "the nonzero count"
        assert "does not reproduce for Adaptive lasso" in paper_verdict(4, tally)


@pytest.mark.parametrize("example", [1, 5])
def test_the_recipe_solves_the_papers_objectives(example):
    recipe = paper.PaperRecipe(example, 2, seed=0)
    X, y, X_test, _ = problem = recipe.problem(0)
    assert np.linalg.svd(np.vstack([X, X_test]))[1][[0, -1]] == pytest.approx([100, 1])
    fits = recipe.fit(problem)
    initial = np.linalg.lstsq(X, y)[0] if example == 1 else fits[0]
    for (name, _, parameters), ours in zip(recipe.methods, fits, strict=True):
        (value,) = (parameters or {name: {"huber": 1.5, "elastic_net": 0.5}.get(name, 1)}).values()
        b, share = cp.Variable(X.shape[1]), {"ridge": 0, "elastic_net": value}.get(name, 1)
        penalty = share * cp.norm1(b) + (1 - share) * cp.sum_squares(b) / 2
        if name == "adaptive_lasso":
            penalty = np.abs(initial) ** -value @ cp.abs(b)
        elif name == "huber":
            penalty = cp.sum(cp.huber(b, value))
        objective = cp.sum_squares(X @ b - y) / (2 * len(y)) + 0.1 * penalty
        lowest = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        b.value = ours
        assert objective.value == pytest.approx(lowest, rel=1e-6)


# The largest differences that an independent implementation of the fair protocol found.
@pytest.mark.parametrize(
    ("example", "replicates", "better_and_worse"),
    [
        (1, 150, [("Lasso", "Huber, σ = 1.5"), ("Huber, σ tuned", "Ridge")]),
        (5, 80, [("Ridge", "Huber, σ = 1.5"), ("Huber, σ tuned", "Lasso")]),
    ],
)
def test_the_fair_protocol_does_not_crown_huber(example, replicates, better_and_worse):
    tally = tally_of(paper.experiment(example, "fair", replicates))
    place = {method.label: k for k, method in enumerate(tally.methods)}
    for better, worse in better_and_worse:
        assert tally.difference(place[better], place[worse]).high < 0
    assert tally.leaders != [tally.focus]


@pytest.mark.parametrize("name", ["huber-a", "huber-b"])
def test_huber_wins_its_presets(name):
    tally = tally_of(replace(PRESETS[name].study, replicates={"huber-a": 15, "huber-b": 60}[name]))
    assert tally.leaders == [tally.focus]

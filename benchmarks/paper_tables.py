"""The paper's six tables on a given seed. speed.py times their fits beside CVXPY's."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from penreg_core.common import Floats, last_of
from penreg_core.report.text import study as words
from penreg_core.simulation import paper
from penreg_core.simulation.presets import PRESETS
from penreg_core.simulation.replicates import run
from penreg_core.solvers.threads import one_thread


def in_cvxpy(recipe: paper.PaperRecipe, problem: paper.Problem, solver: str | None) -> Floats:
    """As a reader of the paper would write it."""
    X, y, _, _ = problem
    fits: list[Floats] = []
    for name, _, parameters in recipe.methods:
        given = {"alpha": 0.5, "sigma": 1.5, "gamma": 1.0} | dict(parameters or {})
        alpha = {"ridge": 0.0, "lasso": 1.0}.get(name, given["alpha"])
        b = cp.Variable(X.shape[1])
        if name == "huber":
            penalty = cp.sum(cp.huber(b, given["sigma"]))
        elif name == "adaptive_lasso":
            initial = np.linalg.lstsq(X, y)[0] if len(X) > X.shape[1] else fits[0]
            penalty = np.abs(initial) ** -given["gamma"] @ cp.abs(b)
        else:
            parts = ((alpha, cp.norm1(b)), ((1 - alpha) / 2, cp.sum_squares(b)))
            penalty = sum(share * part for share, part in parts if share)
        loss = cp.sum_squares(X @ b - y) / (2 * len(X))
        cp.Problem(cp.Minimize(loss + paper.STRENGTH * penalty)).solve(solver)
        fits.append(np.array(b.value))
    return np.array(fits)


def seconds(work: Callable[[Any], Floats], inputs: Sequence[Any]) -> tuple[float, Floats]:
    work(inputs[0])  # loads the code
    started = time.perf_counter()
    found = [work(each) for each in inputs]
    return time.perf_counter() - started, np.array(found)


def speed(seed: int) -> None:
    """One thread each, at the paper's replicates. A distance is from our certified coefficients."""
    solvers = {"default": None, "Clarabel": cp.CLARABEL}
    print("| Example | Fits | Drawing, s | PenReg, s | CVXPY's default, s | Clarabel, s |")
    one_thread()
    totals, distances = np.zeros(5), dict.fromkeys(solvers, 0.0)
    for number, example in paper.EXAMPLES.items():
        recipe = paper.PaperRecipe(number, example.printed_replicates, seed)
        started = time.perf_counter()
        problems = [recipe.problem(k) for k in range(recipe.replicates)]
        row = [len(problems) * len(recipe.methods), time.perf_counter() - started]
        took, ours = seconds(recipe.fit, problems)
        row.append(took)
        for name, solver in solvers.items():
            took, theirs = seconds(partial(in_cvxpy, recipe, solver=solver), problems)
            row.append(took)
            distances[name] = max(distances[name], np.abs(theirs - ours).max())
        totals += row
        print(f"| {number} | {' | '.join(f'{cell:.3g}' for cell in row)} |", flush=True)
    print(f"| All | {totals[0]:,.0f} | {' | '.join(f'{cell:.3g}' for cell in totals[1:])} |")
    for name, total in zip(solvers, totals[3:], strict=True):
        print(
            f"{name}: {total / totals[2]:.0f}× our fits, {total / totals[1:3].sum():.0f}× our fits "
            f"and drawing; its coefficients are up to {distances[name]:.1e} away."
        )


def results(seed: int) -> None:
    for number in paper.EXAMPLES:
        (tally,) = last_of(run(paper.experiment(number, "paper", seed=seed))).tallies
        farthest = np.abs(paper.distances(number, tally).mse).max()
        print(number, words.paper_verdict(number, tally), f"Farthest error: {farthest:.1f}.")
    studies = {
        f"Example {number}": paper.fair_study(number, replicates, seed)
        for number, replicates in zip(paper.EXAMPLES, (1000, 1000, 500, 200, 500, 200), strict=True)
    }
    for name, study in (
        studies | {key: PRESETS[key].study for key in ("huber-a", "huber-b")}
    ).items():
        (tally,) = last_of(run(study)).tallies
        print(f"\n{name}, {tally.replicates} replicates: {words.verdict(tally)}")
        print(words.results_frame(study, tally).iloc[:, :6].to_string(index=False), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    results(parser.parse_args().seed)

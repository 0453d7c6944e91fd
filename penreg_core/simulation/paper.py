"""The six examples of Hbid et al. (2020), under the paper's recipe and under a fair protocol.

Hbid, Mohamed, Wolfe and Douiri, Biometrical Journal, doi:10.1002/bimj.201900283 (CC BY 4.0).
published.csv holds its tables as printed, suspected misprints included. The recipe is inferred:
docs/paper.md gives the evidence.
"""

import csv
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.penalties.elastic_net import ElasticNet
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.simulation.scenario import Scenario
from penreg_core.simulation.study import Study, check_replicates
from penreg_core.simulation.tally import Method, Tally, Trial, trial_of
from penreg_core.simulation.typed_coefficients import parse_runs
from penreg_core.solvers.least_squares.quadratic import Quadratic, Rows
from penreg_core.solvers.least_squares.whole_path import ridge, solve_path
from penreg_core.solvers.penalty_terms import Shape

CREDIT = (
    "Hbid, Mohamed, Wolfe and Douiri (2020), Biometrical Journal, doi:10.1002/bimj.201900283. "
    "CC BY 4.0."
)
PROTOCOLS = {"paper": "The paper's recipe", "fair": "A fair protocol"}
STRENGTH = 0.1
FAR = 3.0  # standard errors
_UNPRINTED = {"alpha": 0.5, "sigma": 1.5, "gamma": 1.0}  # examples 4 to 6 print no parameters
_SYMBOLS = {"alpha": "α", "sigma": "σ", "gamma": "γ"}


class Example(NamedTuple):
    n_rows: int  # training and test together
    runs: str
    noise_sd: float
    printed_replicates: int

    def scenario(self, seed: int) -> Scenario:
        coef = parse_runs(self.runs)
        return Scenario(
            self.n_rows * 66 // 100,
            len(coef),
            "typed",
            self.noise_sd,
            "paper",
            seed=seed,
            coefficients=coef,
            paper_rows=self.n_rows,
        )


EXAMPLES = {
    1: Example(20, "3, 1.5, 0×2, 2, 0×3", 3.0, 50),
    2: Example(20, "0.8×8", 3.0, 50),
    3: Example(100, "0×10, 2×10, 0×10, 2×10", 15.0, 50),
    4: Example(200, "0.85×400", 3.0, 30),
    5: Example(30, "3×20, 0×20, 9×20", 9.0, 30),
    6: Example(100, "1.5×200, 2.5×200", 9.0, 30),
}


class Printed(NamedTuple):
    method: Method
    mse: float
    se: float  # printed as "SD", but it behaves as the standard error of the mean
    nonzero: float  # NaN where the table says "all"


@cache
def printed(example: int) -> list[Printed]:
    lines = Path(__file__).with_name("published.csv").read_text("utf-8").splitlines()
    rows = []
    for row in csv.DictReader(lines):
        if int(row["example"]) == example:
            name, parameter, label = row["method"], row["parameter"], PENALTIES[row["method"]].label
            if parameter and PENALTIES[name].parameter:
                label += f", {_SYMBOLS[parameter]} = {row['value']}"
            method = Method(name, label, {parameter: float(row["value"])} if parameter else None)
            numbers = (float(row[key] or "nan") for key in ("mse", "sd", "nonzero"))
            rows.append(Printed(method, *numbers))
    return rows


class Problem(NamedTuple):
    """One replicate of the recipe: no intercept, and no scaling."""

    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats


@dataclass(frozen=True)
class PaperRecipe:
    example: int
    replicates: int
    seed: int
    cells = 0

    def __post_init__(self) -> None:
        check_replicates(self.replicates)

    @property
    def scenarios(self) -> list[Scenario]:
        return [_scenario(self.example, self.seed)]

    @property
    def methods(self) -> tuple[Method, ...]:
        return tuple(row.method for row in printed(self.example))

    def problem(self, replicate: int) -> Problem:
        (scenario,) = self.scenarios
        generator, m = scenario.generator(replicate), scenario.n_rows
        X = scenario.paper_matrix(generator)
        y = X @ scenario.coef + scenario.noise_sd * generator.standard_normal(len(X))
        return Problem(X[:m], y[:m], X[m:], y[m:])

    def fit(self, problem: Problem) -> Floats:
        """(methods, predictors). Each minimises RSS/(2m) + 0.1 × its penalty."""
        m, n_features = problem.X.shape
        rows = Rows(np.ascontiguousarray(problem.X.T) / np.sqrt(m), problem.y / np.sqrt(m))
        loss, strength = Quadratic.from_rows(rows, np.ones(n_features), m), np.array([STRENGTH])
        initial = np.abs(ridge(loss, strength * (n_features >= m))[0])

        def solve(method: Method) -> Floats:
            given = _UNPRINTED | dict(method.parameters or {})
            if method.name == Huber.name:
                # The paper's solver defines Huber's function as twice its equation 9.
                return solve_path(loss, Shape(0.0, 1.0, given["sigma"]), 2 * strength).coef
            if method.name == AdaptiveLasso.name:
                return solve_path(loss, Shape(1.0, 0.0), strength, initial ** -given["gamma"]).coef
            alpha = {Ridge.name: 0.0, Lasso.name: 1.0}.get(method.name, given["alpha"])
            return solve_path(loss, Shape(alpha, 1 - alpha), strength).coef

        return np.vstack([solve(method) for method in self.methods])

    def trial(self, cell: int, replicate: int) -> Trial:
        problem = self.problem(replicate)
        coef = self.fit(problem)
        errors = np.mean((coef @ problem.X_test.T - problem.y_test) ** 2, axis=1)
        # The printed counts are of coefficients that survive rounding; ridge's are "all".
        sizes = np.sum(np.abs(coef) > (0.05 if self.example <= 3 else 0.005), axis=1)
        sizes[0] = coef.shape[1]
        return trial_of(errors, coef, self.scenarios[0].coef, sizes.tolist())


@dataclass(frozen=True)
class FairStudy(Study):
    """Its first Huber has the paper's σ = 1.5, converted to standardised predictors."""

    @property
    def methods(self) -> tuple[Method, ...]:
        *others, fixed, tuned, mean = super().methods
        fixed = fixed._replace(label="Huber, σ = 1.5", parameters={"sigma": 1.5})
        return (*others, fixed, tuned._replace(label="Huber, σ tuned"), mean)


def fair_study(example: int, replicates: int, seed: int) -> FairStudy:
    scenario = _scenario(example, seed)
    rivals = (Ridge(), Lasso(), ElasticNet((0.0, 0.02, 0.1, 0.5, 1.0)), AdaptiveLasso())
    penalties = (*rivals, Huber(1.5 * scenario.typical_sd), Huber())
    return FairStudy(scenario, penalties, replicates=replicates)


def default_replicates(example: int, protocol: str) -> int:
    """Fewer where there are 400 predictors, and where every fit is cross-validated."""
    return {"paper": (500, 100), "fair": (200, 40)}[protocol][example in (4, 6)]


def experiment(
    example: int, protocol: str, replicates: int | None = None, seed: int = 1
) -> PaperRecipe | FairStudy:
    if replicates is None:
        replicates = default_replicates(example, protocol)
    return (PaperRecipe if protocol == "paper" else fair_study)(example, replicates, seed)


class Distances(NamedTuple):
    """Ours minus the printed figure, in standard errors that allow for chance in both."""

    mse: Floats
    gap: Floats  # of each method's paired difference from ridge, which is the stricter test
    nonzero: Floats


def distances(example: int, tally: Tally) -> Distances:
    mse, se, nonzero = np.array([row[1:] for row in printed(example)]).T
    both = np.sqrt(1 / tally.replicates + 1 / EXAMPLES[example].printed_replicates)

    def standardised(ours: Floats, theirs: Floats) -> Floats:
        """The paper prints no error for these, so our spread stands for both."""
        spread = ours.std(axis=0, ddof=1) * both
        return (ours.mean(axis=0) - theirs) / np.where(spread > 0, spread, np.nan)

    errors = tally.values()
    return Distances(
        (tally.mean() - mse) / np.hypot(tally.se(), se),
        standardised(errors - errors[:, :1], mse - mse[0]),
        standardised(tally.values("size"), nonzero),
    )


@lru_cache(maxsize=16)
def _scenario(example: int, seed: int) -> Scenario:
    if example not in EXAMPLES:
        raise InputError(f"The paper has examples 1 to 6; got {example}.")
    return EXAMPLES[example].scenario(seed)

"""A simulation study: methods tuned on many samples, in one scenario or a sweep of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from penreg_core.errors import InputError
from penreg_core.models.path import check_lambdas
from penreg_core.outcomes.family import Observed
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES, PENALTIES, NamedPenalty
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.unpenalised import LeastSquares, Unpenalised
from penreg_core.problems.dataset import make_dataset
from penreg_core.resampling.comparison import MEAN
from penreg_core.resampling.cross_validation import Rule, check_rule
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.procedure import Procedure, train
from penreg_core.simulation.scenario import BLOCK, COUNTED_PATTERNS, Scenario
from penreg_core.simulation.tally import Method, Trial, trial_of

MAX_REPLICATES = 10_000
MAX_TRIALS = 200_000
MAX_SWEEP_VALUES = 12
MAX_TRAINING_CELLS = 10_000_000
SWEEPABLE = {
    "noise_sd": "Noise SD",
    "signal_sd": "Signal SD",
    "n_rows": "Rows (n)",
    "n_features": "Predictors (p)",
    "n_effects": "Number of effects",
    "correlation": "Correlation",
    "condition_number": "Condition number",
}
WHOLE_NUMBERS = ("n_rows", "n_features", "n_effects")


class Sweep(NamedTuple):
    setting: str
    values: tuple[float, ...]


def why_not_swept(scenario: Scenario, setting: str) -> str | None:
    """A setting that the scenario ignores would give a flat curve that looks like a finding."""
    is_number, is_typed = scenario.outcome.is_linear, scenario.pattern == "typed"
    applies, needs = {
        "noise_sd": (is_number, "an outcome that is a number"),
        "signal_sd": (
            not (is_number or is_typed or scenario.pattern == "none"),
            "a pattern of effects, and a yes/no, count or survival outcome",
        ),
        "n_features": (not is_typed, "a pattern of coefficients, not typed ones"),
        "n_effects": (scenario.pattern in COUNTED_PATTERNS, "a pattern with a few effects"),
        "correlation": (scenario.structure in ("ar1", "blocks"), "correlated neighbours or blocks"),
        "condition_number": (
            scenario.structure in ("condition", "paper"),
            "predictors with a set condition number",
        ),
    }.get(setting, (True, ""))
    return None if applies else f"To vary “{SWEEPABLE[setting]}”, the design needs {needs}."


@dataclass(frozen=True)
class Study:
    scenario: Scenario = field(default_factory=Scenario)
    penalties: tuple[NamedPenalty, ...] = tuple(PENALTIES[name]() for name in DEFAULT_PENALTIES)
    lambdas: tuple[float, ...] | None = None
    rule: Rule = "min"
    folds: int = 5
    replicates: int = 100
    sweeps: tuple[Sweep, ...] = ()

    def __post_init__(self) -> None:
        check_lambdas(self.lambdas)
        check_rule(self.rule)
        FoldPlan(self.folds)
        check_replicates(self.replicates)
        if not any(isinstance(each, Huber) for each in self.penalties):
            raise InputError(
                "A study's penalties must include Huber, which the others are held to."
            )
        settings = [sweep.setting for sweep in self.sweeps]
        if len(settings) > 2 or len(SWEEPABLE.keys() & settings) < len(settings):
            raise InputError(f"Vary one or two different settings among {', '.join(SWEEPABLE)}.")
        for setting, values in self.sweeps:
            if why := why_not_swept(self.scenario, setting):
                raise InputError(why)
            if not 2 <= len(set(values)) == len(values) <= MAX_SWEEP_VALUES:
                raise InputError(
                    f"Give “{SWEEPABLE[setting]}” from 2 to {MAX_SWEEP_VALUES} different values."
                )
            if setting in WHOLE_NUMBERS and any(value % 1 for value in values):
                raise InputError(f"“{SWEEPABLE[setting]}” takes whole numbers.")
        if (trials := len(self.scenarios) * self.replicates) > MAX_TRIALS:
            raise InputError(f"That is {trials:,} data sets in all; the limit is {MAX_TRIALS:,}.")
        if self.cells > MAX_TRAINING_CELLS:
            raise InputError(
                f"A study's sample has {self.cells:,} cells (n × p); the limit is "
                f"{MAX_TRAINING_CELLS:,}."
            )

    @property
    def swept_values(self) -> list[dict[str, float]]:
        """One for each scenario. The second sweep varies fastest."""
        choices = (
            [(setting, int(value) if setting in WHOLE_NUMBERS else value) for value in values]
            for setting, values in self.sweeps
        )
        return [dict(pairs) for pairs in product(*choices)]

    @cached_property
    def scenarios(self) -> list[Scenario]:
        return [replace(self.scenario, **values) for values in self.swept_values]  # type: ignore[arg-type]

    @property
    def cells(self) -> int:
        return max(each.n_rows * each.n_features for each in self.scenarios)

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*map(self._method, self.penalties), Method(MEAN, "Mean alone"))

    def _method(self, penalty: Penalty) -> Method:
        if isinstance(penalty, LeastSquares) and not self.scenario.outcome.is_linear:
            penalty = Unpenalised()
        if not (penalty.parameter and penalty.is_specified):
            return Method(penalty.name, penalty.label)
        field_name, symbol, *_ = penalty.parameter
        label = f"{penalty.label}, {symbol} = {penalty.value:.3g}"
        return Method(penalty.name, label, {field_name: penalty.value})

    def trial(self, cell: int, replicate: int) -> Trial:
        scenario = self.scenarios[cell]
        n_rows, n_test = scenario.n_rows, max(min(1000, 4_000_000 // scenario.n_features), 200)
        X, y, truth = scenario.draw(replicate, n_test)
        data = make_dataset(X[:n_rows], y[:n_rows], family=scenario.outcome)
        # The group lasso is told the blocks of five, as an analyst would know them.
        data = replace(data, groups=(np.arange(truth.size) // BLOCK).tolist())
        plan = FoldPlan(self.folds, seed=replicate)
        trained = train(
            [Procedure(each, self.lambdas, self.rule, plan) for each in self.penalties], data
        )

        eta, share = trained.linear_predictors(X[n_rows:]), np.full(n_test, 1 / n_test)
        if data.family.is_linear:  # the noise's part is known exactly
            errors = (eta - X[n_rows:] @ truth) ** 2 @ share + scenario.noise_sd**2
        else:
            tested = Observed(
                data.family, data.family.checked(y[n_rows:]), np.ones(n_test), np.zeros(n_test)
            )
            errors = data.family.held_out_error(tested, np.arange(n_test), eta)
        coef = np.zeros((len(eta), truth.size))
        for row, model in zip(coef, trained.models, strict=False):
            row[:] = (
                np.nan
                if model.has_own_terms
                else data.family.as_simulated(model.path.coef[model.step])
            )
        return trial_of(errors, coef, truth, trained.sizes)


def check_replicates(replicates: int) -> None:
    if not 2 <= replicates <= MAX_REPLICATES:
        raise InputError(f"Use from 2 to {MAX_REPLICATES:,} replicates; got {replicates:,}.")

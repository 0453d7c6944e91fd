"""An outcome is an object: nothing else asks which one it has, and a new one needs no more."""

import ast
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ROOT, case_data, case_frame, outcome_for, reference_cases, standardised

from penreg_core import (
    ColumnChoices,
    Huber,
    Lasso,
    OutcomeKind,
    Ridge,
    Settings,
    analyse,
    cross_validate,
    fit_path,
)
from penreg_core.analysis.equation_building import finish
from penreg_core.analysis.sources import Source, table_of
from penreg_core.common import last_of
from penreg_core.evaluation.validation import validate_in_stages
from penreg_core.inference.screening import screen
from penreg_core.outcomes.binomial import Binomial
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.outcomes.independent_rows import IndependentRows
from penreg_core.outcomes.measures import BRIER, Predicted
from penreg_core.problems.dataset import make_dataset
from penreg_core.resampling.bootstrap import bootstrap
from penreg_core.resampling.comparison import compare
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.procedure import Procedure
from penreg_core.saved.model_file import MODEL_FILE
from penreg_core.solvers.exponential import exponential
from penreg_core.solvers.newton.likelihoods import Logistic
from penreg_core.solvers.newton.newton_path import newton_path
from penreg_core.solvers.newton.partial_likelihood import PartialLikelihood
from penreg_core.solvers.newton.proximal_newton import Problem
from penreg_core.solvers.newton.risk_sets import RiskSets
from penreg_core.solvers.newton.subproblem import Limits
from penreg_core.solvers.penalty_terms import NO_GROUPS

NAMES = {*FAMILIES, *(type(each).__name__ for each in FAMILIES.values())}


def branches(source):
    """Lines that compare with an outcome's name or class, or keep a table by outcome."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare() | ast.MatchValue() | ast.MatchClass():
                parts = [node]
            case ast.Call(func=ast.Name(id="isinstance" | "issubclass")):
                parts = node.args
            case ast.Dict():
                parts = list(filter(None, node.keys))
            case _:
                continue
        words = (
            getattr(each, "id", None) or getattr(each, "value", None)
            for part in parts
            for each in ast.walk(part)
        )
        if any(isinstance(word, str) and word in NAMES for word in words):
            yield node.lineno


def test_nothing_outside_outcomes_asks_which_it_has():
    for asking in (
        'x == "cox"',
        "isinstance(x, Cox | Poisson)",
        '{"binomial": 1}',
        "x is Gaussian",
    ):
        assert list(branches(asking)) == [1]
    files = [*(ROOT / "penreg_core").rglob("*.py"), *(ROOT / "pages").glob("*.py")]
    found = [
        f"{file.name}:{line}"
        for file in files
        # A Gaussian prior is no outcome.
        if file.parent.name != "outcomes" and file.name != "priors.py"
        for line in branches(file.read_text("utf-8"))
    ]
    assert found == []
    calculator = ROOT / "penreg_core" / "report" / "documents" / "calculator.html"
    assert not [name for name in FAMILIES if f'"{name}"' in calculator.read_text("utf-8")]


def test_an_outcome_that_lacks_a_part_fails_when_it_is_defined():
    with pytest.raises(TypeError, match=r"'gamma' lacks: .*deviance.*measures.*simulate"):

        class Gamma(IndependentRows):
            name = "gamma"


class LogisticByCentre(Logistic):
    n_intercepts = 3

    def __init__(self, y, weights):
        super().__init__(y[:, 0], weights)
        self.members = (y[:, 1] == np.arange(3)[:, None]) * 1.0
        risks = self.members @ (weights * y[:, 0]) / (self.members @ weights)
        self.null_intercept = np.log(risks / (1 - risks))

    def intercept_columns(self, n_rows):
        return self.members


def at_own_centre(predicted):
    event, centre = predicted.observed.y.T
    own = predicted.link[np.arange(event.size), centre.astype(int)]
    return Predicted(replace(predicted.observed, family=Binomial(), y=event), own)


@dataclass(frozen=True)
class ByCentre(Binomial):
    """A yes or no with three intercepts, which predicts each row's risk at each centre."""

    name, y_names, scores = "by_centre", ("event", "centre"), ()
    measures = (BRIER._replace(compute=lambda each: BRIER.compute(at_own_centre(each))),)

    def checked(self, y):
        return y

    def events(self, y):
        return y[:, 0] > 0

    def intercept_names(self, y):
        return ["first", "second", "third"]

    def likelihood(self, observed, copies):
        return LogisticByCentre(observed.y, observed.weights)

    def held_out_error(self, observed, held_out, eta):
        event, centre = observed.y[held_out].T
        own = eta[:, np.arange(held_out.size), centre.astype(int)]
        return 2 * np.logaddexp(0, own * (1 - 2 * event)).mean(axis=1)


def test_intercepts_and_predictions_may_be_vectors():
    X, event = outcome_for("binomial", 0, 240, 4)
    centre, folds = np.arange(240) % 3, np.arange(240) % 4
    y, lambdas = np.column_stack([event, centre]), [0.1, 0.03, 0.01]
    # The same model: a plain one, with the centres forced in.
    wide, factors = np.column_stack([X, centre == 1, centre == 2]), [1, 1, 1, 1, 0, 0]
    for penalty in (Lasso(), Huber(0.1)):
        ours = cross_validate(X, y, penalty, lambdas, ByCentre(), folds)
        plain = cross_validate(
            wide, event, penalty, lambdas, "binomial", folds, penalty_factor=factors
        )
        assert_allclose(ours.mean, plain.mean, rtol=1e-6)
        risks = ours.path.predict(X)
        assert ours.path.intercept.shape == (3, 3) and risks.shape == (240, 3, 3)
        assert_allclose(risks[np.arange(240), :, centre], plain.path.predict(wide), atol=1e-7)

    data, procedure = make_dataset(X, y, family=ByCentre()), Procedure(Ridge(), (0.1,))
    assert last_of(bootstrap(data, [procedure], 3)).coef.shape == (3, 1, 7)
    compared = compare(data, {"ridge": procedure}, "ridge", FoldPlan(5))
    alone = cross_validate(X, y, Ridge(), [0.1, 1e9], ByCentre(), 5)
    assert_allclose([compared.error("ridge"), compared.error("mean")], alone.mean, rtol=1e-6)


def test_validation_takes_vectors():
    X, event = outcome_for("binomial", 0, 240, 4)
    centre, procedure = np.arange(240) % 3, Procedure(Lasso(), (0.03,))
    wide = np.column_stack([X, centre == 1, centre == 2])

    def validated(X, y, **options):
        eta = fit_path(X, y, Lasso(), 0.03, **options).linear_predictor(X)[:, 0]
        data = make_dataset(X, y, **options)
        return last_of(validate_in_stages(data, procedure, eta, FoldPlan(5), 20))

    ours = validated(X, np.column_stack([event, centre]), family=ByCentre())
    plain = validated(wide, event, family="binomial", penalty_factor=[1, 1, 1, 1, 0, 0])
    own = np.arange(240), centre
    assert_allclose(ours.held_out.predicted[own], plain.held_out.predicted, atol=1e-7)
    assert_allclose(ours.stability.predicted[:, *own], plain.stability.predicted, atol=1e-7)
    assert ours.apparent["brier"] == pytest.approx(plain.apparent["brier"])
    assert_allclose(ours.held_out.estimates(0)["brier"], plain.held_out.estimates(0)["brier"])
    assert_allclose(ours.stability.movement[own], plain.stability.movement, atol=1e-7)
    assert ours.estimates["brier"].value > ours.apparent["brier"]


def test_a_saved_model_takes_vectors():
    X, event = outcome_for("binomial", 0, 240, 2)
    source = Source("synthetic", table_of({"a": X[:, 0], "b": X[:, 1], "y": event}, ""))
    one = finish(
        analyse(source, Settings(ColumnChoices("y", kind=OutcomeKind("binomial")), (Ridge(),)))
    )
    other = replace(one, intercept=-2.0, spread=tuple((3 * a, *rest) for a, *rest in one.spread))
    spread = tuple((a, *row) for (a, *_), row in zip(one.spread, other.spread, strict=True))
    both = MODEL_FILE.read(
        MODEL_FILE.write(replace(one, intercept=(one.intercept, -2.0), spread=spread))
    )
    values = {"a": X[:5, 0], "b": X[:5, 1]}
    each = np.stack([model.predict(values, 5) for model in (one, other)], axis=-1)
    assert np.isfinite(each).all()
    assert_allclose(both.predict(values, 5), each)


@reference_cases("more_outcomes", where=lambda case: case["family"] == "cox")
def test_risk_sets_take_strata_and_entry_times(case):
    (X, y), frame = case_data(case), case_frame(case)
    start = case["start"] and frame[case["start"]].to_numpy(float)
    strata = case["strata"] and np.unique(frame[case["strata"]], return_inverse=True)[1]
    sets = RiskSets(*y.T, np.full((1, len(y)), 1 / len(y)), True, start, strata)
    (Z, sd), width = standardised(X), X.shape[1]
    likelihood, columns = PartialLikelihood(sets), Z.T.copy()
    free = Limits(np.empty((0, width)), np.empty(0), np.empty(0))
    problem = Problem(
        likelihood, columns, Lasso().shape.terms(np.ones(width)), NO_GROUPS, free, 0.1
    )
    coef = newton_path(problem, np.array([*case["lambda"], 0]), np.zeros(width), None, 1e-10).coef
    expected = np.array([*case["coef"], case["unpenalised"]["coef"]])
    assert_allclose(coef, expected * sd, atol=1e-6)
    (information,) = len(y) * likelihood.hessians(columns, coef[-1:] @ columns)
    assert_allclose(
        np.diag(np.linalg.inv(information)) ** 0.5 / sd, case["unpenalised"]["se"], rtol=1e-6
    )


@pytest.mark.parametrize("has_entry", [False, True])
@pytest.mark.parametrize("reach", [1, 400])
def test_the_partial_likelihood_is_its_definition(has_entry, reach):
    generator = np.random.default_rng(reach)
    stop, event = generator.integers(1, 9, 70) * 1.0, generator.random(70) < 0.7
    start = stop - generator.integers(1, 6, 70) if has_entry else None
    strata, weights = generator.integers(3, size=70), generator.integers(4, size=70) / 100
    # With entry times, one unit has to serve all the risk sets.
    eta = reach + generator.normal(size=70) * (max(2, reach / 10) if has_entry else reach / 2)
    value, residual = -(weights * event) @ eta, weights * event
    for stratum, time in {*zip(strata[event], stop[event], strict=True)}:
        at_risk = (strata == stratum) & (stop >= time) & (start < time if has_entry else True)
        dying = at_risk & (stop == time) & event & (weights > 0)
        top = eta[at_risk & (weights > 0)].max(initial=-np.inf)
        for turn in range(dying.sum()):
            risk = (
                at_risk
                * weights
                * np.exp((eta - top).clip(max=0))
                * (1 - dying * turn / dying.sum())
            )
            value += weights[dying].mean() * (np.log(risk.sum()) + top)
            residual = residual - weights[dying].mean() * risk / risk.sum()
    kept = weights > 0 if reach > 1 else slice(None)
    sets = RiskSets(
        stop[kept],
        event[kept],
        weights[None, kept],
        True,
        start[kept] if has_entry else None,
        strata[kept],
    )
    likelihood = PartialLikelihood(sets)
    assert likelihood.value(eta[None, kept]) == pytest.approx(value, rel=1e-9)
    assert_allclose(likelihood.residual(eta[None, kept])[0], residual[kept], atol=1e-10)


def test_the_kernels_exponential():
    x = np.linspace(-299, 299, 20001)
    assert (np.abs(exponential(x) / np.exp(x) - 1) < 5e-16 * (1 + np.abs(x))).all()
    assert (
        0 < exponential(np.array([-np.inf]))[0] < 1e-100 < 1e100 < exponential(np.array([1e9]))[0]
    )


def test_screening_with_ties_and_weights_has_coxphs_robust_error():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(120, 1))
    times = np.ceil(3 * generator.exponential(np.exp(-X[:, 0] / 2)))
    y = np.column_stack([times, generator.random(120) < 0.7])
    found = screen(X, make_dataset(X, y, generator.uniform(0.5, 2, 120), family="cox").observed)
    # R's survival gives these, without the factor n / (n − 1).
    assert found.estimate == pytest.approx(0.5329103, abs=1e-7)
    assert found.se * np.sqrt(119 / 120) == pytest.approx(0.1106626, abs=1e-7)

"""What saves time in tuning and resampling gives the answer of the long way round."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from optimality import violations
from support import outcome_for

from penreg_core import (
    ColumnChoices,
    Cox,
    ElasticNet,
    Huber,
    Lasso,
    OutcomeKind,
    Ridge,
    Settings,
    analyse,
    cross_validate,
    fit_path,
)
from penreg_core.analysis.sources import Source, table_of
from penreg_core.common import last_of
from penreg_core.parallel import parallel_map, threaded_map, use_workers
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text.validation import method_sentence
from penreg_core.resampling.bootstrap import bootstrap
from penreg_core.resampling.draws import resample
from penreg_core.resampling.error_curves import PATIENCE, Curve, hasty_length
from penreg_core.resampling.procedure import Procedure, train


@pytest.fixture
def workers():
    yield use_workers
    use_workers()


@pytest.mark.parametrize(
    ("family", "shape"), [("binomial", (8000, 20)), ("gaussian", (60, 2600))], ids=str
)
def test_folds_side_by_side_give_the_same_bits(workers, family, shape):
    X, y = outcome_for(family, 1, *shape)
    found = []
    for count in (1, 2):
        workers(count)
        found.append(cross_validate(X, y, ElasticNet((1, 0.5)), family=family))
    assert_array_equal(found[0].mean, found[1].mean)
    assert_array_equal(found[0].path.coef, found[1].path.coef)


def test_a_replicate_starts_no_threads_of_its_own(workers):
    def threads(_=None):
        return set(threaded_map(lambda _: threading.get_ident(), range(4), 10**6))

    workers(2)
    assert threading.get_ident() not in threads()
    assert list(parallel_map(threads, [0])) == [{threading.get_ident()}]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1e-60, 1.0, 1e60]), st.sampled_from([0, 1e-7, 1e-4]))
def test_single_precision_overlooks_no_column(seed, unit, difference):
    """Near copies of the columns in use are too close to their kinks for it to tell."""
    X, y = outcome_for("gaussian", seed, 30, 1200)
    X[:, 600:] = X[:, :600] + difference * X[:, 600:]
    assert violations(X, y * unit, fit_path(X, y * unit, Lasso())).max() < 1e-9


@pytest.mark.parametrize("family", ["binomial", "poisson", Cox("breslow")], ids=str)
def test_a_resample_as_weights_is_its_copied_rows(family):
    X, y = outcome_for(family, 3, 200, 6)
    data = make_dataset(X, y, family=family)
    found = last_of(bootstrap(data, [Procedure(Lasso())], 3))
    for number, (coef,) in enumerate(found.coef):
        rows, _, seed = resample(data.observed, (0, number))
        copied = cross_validate(X[rows], y[rows], Lasso(), family=family, groups=rows, seed=seed)
        assert copied.path.coef[copied.index_min].any()
        assert_allclose(coef[-6:], copied.path.coef[copied.index_min], atol=1e-6)


def curve(*stretches):
    mean = np.concatenate([np.linspace(*each) for each in stretches])
    return Curve(Lasso(), np.geomspace(1, 0.01, mean.size), mean, 0 * mean, 0.0)


def test_a_hasty_search_ends_only_once_every_curve_has_turned():
    early, late = curve((2, 1, 5), (1.1, 3, 45)), curve((2, 2, 20), (1.9, 1, 10), (1.1, 3, 20))
    assert hasty_length([early]) == 5 + PATIENCE
    assert hasty_length([late]) == hasty_length([early, late]) == 30 + PATIENCE
    assert hasty_length([curve((2, 1, 50))]) is None


@pytest.mark.parametrize("penalty", [Lasso(), Ridge(), Huber()], ids=str)
@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_haste_finds_the_same_model_whatever_its_guess(family, penalty):
    X, y = outcome_for(family, 2, 120, 25)
    whole, data = cross_validate(X, y, penalty, family=family), make_dataset(X, y, family=family)
    assert whole.index_min < whole.haste < 100
    for guess in (1, whole.haste, 100):
        (model,) = train([Procedure(penalty, haste=guess)], data).models
        assert model.path.lambdas.size == whole.haste and model.path.penalty == whole.penalty
        assert_allclose(model.coef, whole.path.coef[whole.index_min], atol=1e-6)

    second_dip = curve((2, 1, 5), (1.1, 3, 20), (3, 0.5, 20))
    assert replace(whole, **vars(second_dip), curves=(second_dip,)).haste is None


def test_the_methods_say_when_searches_stopped_early():
    X, y = outcome_for("binomial", 2, 120, 10)
    source = Source("synthetic", table_of({**{f"x{j}": x for j, x in enumerate(X.T)}, "y": y}, ""))
    automatic = Settings(ColumnChoices("y", kind=OutcomeKind("binomial")), (Lasso(),))
    for chosen, is_said in (automatic, True), (replace(automatic, lambdas=(0.1, 0.01)), False):
        analysis = analyse(source, chosen)
        assert ("stopped 10 values" in method_sentence(analysis, analysis.validate(20))) == is_said

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import problem

from penreg_core.evaluation.collinearity import collinearity, exact_copies
from penreg_core.inference.classical import classical_table
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text.data_sentences import condition_sentence, dependence_sentences
from penreg_core.simulation.scenario import Scenario


def test_indices_and_vifs_follow_their_definitions():
    X, y = problem(1)
    result = collinearity(make_dataset(X, y))
    design = np.column_stack([np.ones(len(y)), X])
    singular = np.linalg.svd(design / np.linalg.norm(design, axis=0), compute_uv=False)
    assert_allclose(result.uncentred.indices, singular[0] / singular)
    assert_allclose(result.uncentred.paper_indices, singular / singular[-1])
    assert_allclose(result.vif, np.linalg.inv(np.corrcoef(X.T)).diagonal())
    assert_allclose(result.correlation, np.corrcoef(X.T))


def test_the_members_of_a_near_dependence_are_named():
    X = np.random.default_rng(2).standard_normal((80, 6))
    X[:, 4] = X[:, 0] - X[:, 2] + 0.002 * X[:, 4]
    result = collinearity(make_dataset(X, X[:, 1]))
    (found,) = result.near_dependences(result.uncentred)
    assert found.members == ("x1", "x3", "x5")
    assert found.condition_index > 100


@pytest.mark.parametrize("correlation", [0.95, 0.99, 0.9999])
@pytest.mark.parametrize("mean", [0, 4])
@pytest.mark.parametrize("seed", range(3))
def test_each_block_is_named_as_one(correlation, mean, seed):
    generator = np.random.default_rng(seed)
    shared, own = (
        generator.normal(size=(200, 4)).repeat(5, axis=1),
        generator.normal(size=(200, 23)),
    )
    own[:, :20] = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own[:, :20]
    result = collinearity(make_dataset(own + mean, own[:, -1]))
    blocks = {tuple(f"x{j}" for j in range(start, start + 5)) for start in (1, 6, 11, 16)}
    for scaled in (result.uncentred, result.centred):
        named = {
            tuple(name for name in each.members if name[0] == "x")
            for each in result.near_dependences(scaled)
        }
        assert {each for each in named if len(each) > 1} == blocks
        assert "to worry about" not in condition_sentence(result, scaled)


def test_a_total_is_named_with_its_parts():
    parts = np.random.default_rng(0).normal(size=(300, 9))
    total = parts[:, :6].sum(axis=1) + 0.6 * parts[:, 6]
    result = collinearity(
        make_dataset(np.column_stack([parts[:, :6], total, parts[:, 7]]), parts[:, 8])
    )
    (found,) = result.near_dependences(result.centred)
    assert found.members == tuple(f"x{j}" for j in range(1, 8))


def test_exact_dependence_is_explained_and_the_rest_is_still_measured():
    X, y = problem(3, n_features=4)
    result = collinearity(make_dataset(np.column_stack([X, 12 * X[:, 0], X[:, 1] + X[:, 2]]), y))
    assert result.exact == (("x1", "x5"), ("x2", "x3", "x6"))
    assert np.isinf(result.vif).tolist() == [True, True, True, False, True, True]
    assert np.isfinite(result.uncentred.indices).all()
    assert "x1 and x5 determine one another" in dependence_sentences(result, result.centred)[0]


def test_a_large_offset_is_not_an_exact_dependence():
    X, y = problem(4)
    assert collinearity(make_dataset(X + 1e9, y)).exact == ()
    assert exact_copies(X + 1e9) == []


def test_more_predictors_than_rows_is_explained():
    X, y = problem(5, 20, 100)
    X[:, 70] = 3 - X[:, 9]
    result = collinearity(make_dataset(X, y))
    assert result.centred.indices.size == 19
    assert result.exact == (("x10", "x71"),)
    assert "100 terms and 20 rows" in dependence_sentences(result, result.centred)[0]


def test_the_classical_table_matches_simple_regression():
    X, y = problem(6, n_features=1)
    table, expected = classical_table(make_dataset(X, y)), stats.linregress(X[:, 0], y)
    assert_allclose(table.estimate, [expected.intercept, expected.slope])
    assert_allclose(table.se, [expected.intercept_stderr, expected.stderr])
    assert table.p[1] == pytest.approx(expected.pvalue)
    assert classical_table(make_dataset(np.column_stack([X, X]), y)) is None


def test_simulations_have_the_structure_asked_for():
    X, y, coef = Scenario(20_000, 10, "sparse", 2.0, "ar1", 0.6).draw()
    assert np.corrcoef(X.T)[0, :3] == pytest.approx([1, 0.6, 0.36], abs=0.03)
    assert np.std(y - X @ coef) == pytest.approx(2.0, rel=0.03)
    blocks = Scenario(20_000, 10, structure="blocks", correlation=0.7).draw().X
    assert np.corrcoef(blocks.T)[0, 4:6] == pytest.approx([0.7, 0.0], abs=0.03)
    conditioned = Scenario(50, 8, structure="condition", condition_number=1e4).draw().X
    assert np.linalg.cond(conditioned) == pytest.approx(1e4)
    assert np.array_equal(Scenario().draw().y, Scenario().draw().y)

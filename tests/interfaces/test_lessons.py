"""Each lesson's claim, at every setting, on the numbers that it draws."""

from itertools import product

import numpy as np
import pytest
from support import ROOT

from penreg_core import FoldPlan, Ridge, Settings, analyse, fit_path, open_lesson
from penreg_core.figures.static import image
from penreg_core.lessons import bias_variance, curves, huber, ill_posed, shapes
from penreg_core.lessons.catalogue import LESSONS
from penreg_core.report.text.glossary import GLOSSARY

PARTS = [(number, k) for number, lesson in enumerate(LESSONS, 1) for k in range(len(lesson.parts))]


def every_setting(number, part=0, thinning=1):
    """The controls' values, and each panel's traces by name."""
    _, controls, view, *_ = LESSONS[number - 1].parts[part]
    for values in list(product(*(each.values for each in controls)))[::thinning]:
        yield (
            values,
            *(
                {trace.name: trace for trace in panel.data}
                for panel in view(*values).panels.values()
            ),
        )


def test_a_penalty_steadies_the_solution():
    moves = {}
    for (case, strength), traces in every_setting(1):
        before, after = traces["Before the nudge"].y, traces["After it"].y
        moves.setdefault(case, []).append(np.linalg.norm(after - before))
        if (case, strength) == ("One solution", 0):
            assert before == pytest.approx(np.ones(4)) and after == pytest.approx(
                [9.2, -12.6, 4.5, -1.1]
            )
        if "Equally good fits" in traces and not strength:
            other, rows = traces["Equally good fits"].y, ill_posed._ROWS[:3]
            assert rows @ other == pytest.approx(rows @ after) and after @ (
                other - after
            ) == pytest.approx(0, abs=1e-8)
    assert all((np.diff(each) < 0).all() for each in moves.values())
    assert moves["One solution"][-1] < moves["One solution"][0] / 100


def test_only_a_corner_drops_a_coefficient():
    for (strength, _), cost, pull, rule in every_setting(2, thinning=3):
        for name in cost:
            x, shrunk = shapes.GRID, rule[name].y
            assert (shrunk[x != 0] == 0).any() == (name in ("Lasso", "Elastic net"))
            objective = (x[:, None] - x) ** 2 / 2 + strength * cost[name].y
            assert np.abs(x[objective.argmin(axis=1)] - shrunk).max() <= 0.05
            assert np.abs(np.gradient(cost[name].y, x) - pull[name].y).max() < 0.03
    dropped = set()
    for (name, _), traces in every_setting(2, 1):
        fit = np.array([traces["The fit"].x, traces["The fit"].y])
        dropped |= {name} if fit[1, 0] == 0 else set()
        for curve in (traces["Equal misfit"], traces["Equal penalty"]):
            assert np.hypot(*(np.array([curve.x, curve.y]) - fit)).min() < 0.03
    assert "Lasso" in dropped and not dropped & {"Ridge", "Huber"}


def test_the_penalised_estimate_is_the_posterior_mode():
    for _, traces in every_setting(3):
        posterior = traces["Posterior"]
        assert np.ptp(posterior.y / (traces["Prior"].y * traces["Likelihood"].y)) < 1e-6
        assert posterior.x[posterior.y.argmax()] == pytest.approx(traces["Its mode"].x[0], abs=0.01)


def test_huber_is_ridge_plus_lasso():
    X, y, _ = huber.MIXED.draw()
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    for (sigma,), traces in every_setting(4):
        within, beyond = traces["Ridge part"].y, traces["Lasso part"].y
        ridge = fit_path(Z, y - Z @ beyond, Ridge(), [huber.SPLIT_STRENGTH]).coef[0]
        lasso = fit_path(Z, y - Z @ within, "lasso", [huber.SPLIT_STRENGTH * sigma]).coef[0]
        assert within == pytest.approx(ridge, abs=1e-8) and beyond == pytest.approx(lasso, abs=1e-8)
        assert within.all()


def test_huber_wins_only_with_both_kinds_of_effect_and_is_not_robust():
    wins = {
        truth: huber.contest(truth).reading.startswith("Huber predicts clearly best")
        for truth in huber.TRUTHS
    }
    assert wins == {
        "A few large": False,
        "Many small": False,
        "Both": True,
        "Both, mixed signs": False,
    }
    ends = np.array(
        [
            [traces[f"Huber's {name}"].y[-1] for name in ("penalty", "robust loss")]
            for _, traces in every_setting(4, 2)
        ]
    )
    assert np.ptp(ends[:, 0]) > 4 > 8 * np.ptp(ends[:, 1])


def test_smoking_seems_to_help_until_age_and_height_enter():
    gaps = {name: np.diff(strips["Means"].y)[0] for (name,), _, strips in every_setting(5)}
    assert gaps["Nothing"] > 0.4 and gaps["Age and height"] == pytest.approx(-0.25, abs=0.1)


def test_shrinking_trades_bias_for_variance():
    for _, errors, curve in every_setting(6, thinning=3):
        assert (np.diff(errors["Bias²"].y) < 0).all() and (np.diff(errors["Variance"].y) > 0).all()
        assert 0 < errors["Their sum"].y.argmin() < bias_variance.LAMBDAS.size - 1
        assert curve["One SE"].x[0] >= curve["Minimum"].x[0]
    X, strengths = bias_variance.X, bias_variance.LAMBDAS
    fits = [
        fit_path(X, bias_variance.outcome(2, k), Ridge(), strengths).predict(X) for k in range(400)
    ]
    drawn = next(iter(bias_variance.view(2, 1).panels.values())).data[2].y
    assert np.mean(
        (np.array(fits) - (X @ bias_variance.TRUTH)[:, None]) ** 2, axis=(0, 1)
    ) == pytest.approx(drawn, rel=0.05)


def test_the_lasso_picks_and_the_others_share():
    picks = []
    for (correlation, _), traces in every_setting(7):
        lasso, ridge, net, group = np.transpose([traces[f"x{j}"].y for j in (1, 2, 3)])
        assert ridge.all() and group.all() == group.any()
        if correlation == 0.999:
            assert max(np.ptp(ridge), np.ptp(net), np.ptp(group)) < 0.15 < 1 < np.ptp(lasso)
            picks.append(lasso.argmax())
    assert set(picks) == {0, 1, 2}
    for (likeness,), traces in every_setting(7, 1, thinning=2):
        assert traces["Adaptive lasso"].y[-1] == 1 and (traces["Lasso"].y[-1] < 0.75) == (
            likeness > 1 / 3
        )


def test_naive_p_values_find_effects_in_noise_and_selective_ones_do_not():
    naive, selective = [], []
    for (world, _), screened, picks in every_setting(8):
        if world == "Pure noise":
            naive += list(picks["Naive p"].y)
            selective += list(picks["Selective p"].y)
            found = np.concatenate(
                [trace.y for name, trace in screened.items() if name != "Pure noise"]
            )
            assert found.size == 384 and 5 <= np.sum(found > -np.log10(0.05)) <= 38
    assert np.mean(np.array(naive) > -np.log10(0.05)) > 0.3
    assert np.mean(np.array(selective) > -np.log10(0.05)) < 0.09


def test_a_smaller_lambda_fits_closer_but_not_always_better():
    own, true = {}, {}
    for (pieces, _), traces in every_setting(9):
        fit = traces["The fit"]
        own.setdefault(pieces, []).append(
            np.mean((np.interp(curves.X[:, 0], fit.x, fit.y) - curves.Y) ** 2)
        )
        true.setdefault(pieces, []).append(np.mean((fit.y - traces["The truth"].y) ** 2))
    assert (np.diff(own["Bends"]) >= 0).all()
    for pieces, errors in true.items():
        assert 0 < np.argmin(errors) < len(errors) - 1 and min(errors) < 0.05
        assert own[pieces][0] < own[pieces][np.argmin(errors)]


@pytest.mark.parametrize(("number", "part"), PARTS)
def test_a_lessons_data_can_be_analysed_and_its_figure_saved(number, part):
    _, controls, view, *_ = LESSONS[number - 1].parts[part]
    assert 1 <= len(controls) <= 2 and all(each.term in GLOSSARY for each in controls)
    values = [each.start for each in controls]
    source = open_lesson(number, part, *values)
    settings = Settings(source.default_choices(source.outcomes[0]), (Ridge(),), plan=FoldPlan(3))
    design = analyse(source, settings).design
    assert source.is_synthetic and len(design.terms) == len(source.table.names) - 1
    assert all(b"</svg>" in image(panel, "svg") for panel in view(*values).panels.values())


def test_every_glossary_term_backs_some_control():
    files = [
        *ROOT.glob("pages/*.py"),
        *ROOT.glob("penreg_core/ui/**/*.py"),
        *ROOT.glob("penreg_core/lessons/*.py"),
    ]
    code = "".join(file.read_text("utf-8") for file in files)
    assert [term for term in GLOSSARY if f'"{term}"' not in code] == []

"""A study's results, as the Study and Paper pages show them."""

import streamlit as st

from penreg_core.figures import study as figures
from penreg_core.report.text import study as words
from penreg_core.report.text.wording import percent
from penreg_core.simulation.replicates import Results
from penreg_core.simulation.study import Study
from penreg_core.simulation.tally import Tally
from penreg_core.ui.components.widgets import bullets, show_chart, show_table, show_verdict


def study_results(study: Study, results: Results, file_name: str = "study") -> None:
    if not results.has_spread:
        return
    first = results.tallies[0]
    show_verdict(
        f"Verdict{' so far' if results.fraction < 1 else ''} on synthetic data",
        words.sweep_verdict(results) if study.sweeps else words.verdict(first),
        words.method_sentence(study, results),
    )
    if len(study.sweeps) == 2:
        sentence = (
            "A cell is coloured where one method is clearly best. Grey cells are ties, which may "
            "include the mean alone: point at one to see who ties."
        )
        show_chart("Which method wins where", figures.winners_map(study, results), sentence)
    elif study.sweeps:
        left, right = st.columns(2, gap="large")
        with left:
            show_chart("Test error", figures.curves(study, results, False), "Lower is better.")
        with right:
            sentence = "Below the line a method beats Huber. A bar that crosses it is a tie."
            show_chart("Against Huber", figures.curves(study, results, True), sentence)
    else:
        _one_scenario(study, first)
    show_table(words.study_frame(study, results), file_name)
    bullets(words.failure_notes(results))


def _one_scenario(study: Study, tally: Tally) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        winner = int(tally.win_rates.argmax())
        sentence = (
            f"{tally.methods[winner].label} has the lowest error most often: in "
            f"{percent(tally.win_rates[winner])} of the data sets."
        )
        show_chart("Test error", figures.errors(study, tally), sentence)
    with right:
        sentence = (
            "The methods see the same data sets, so their differences are known more exactly."
        )
        show_chart("Each method against Huber", figures.differences(tally), sentence)
    left, right = st.columns(2, gap="large")
    with left:
        show_chart("Bias and variance", figures.bias_and_variance(tally), words.reason(tally))
    with right:
        real = int((study.scenario.coef != 0).sum())
        sentence = (
            f"{real:,} of the {study.scenario.n_features:,} predictors have a real effect. Huber "
            "and ridge never drop one."
        )
        show_chart("True and false selections", figures.selections(tally), sentence)

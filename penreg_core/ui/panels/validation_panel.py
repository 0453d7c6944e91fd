"""The Validate page's tabs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.report_contents import external_of, subgroups_of
from penreg_core.evaluation import curves
from penreg_core.evaluation.performance import Estimate, Tested
from penreg_core.evaluation.validation import Validation
from penreg_core.figures import validation as figures
from penreg_core.figures.fit import MOST_POINTS
from penreg_core.report.text import validation as words
from penreg_core.report.text.glossary import help_on
from penreg_core.report.text.prediction import scored_frame
from penreg_core.ui.components.widgets import (
    download,
    in_background,
    kept,
    part_choice,
    run_step,
    show_chart,
    show_table,
    show_verdict,
)
from penreg_core.ui.panels.model_choice import finished_model
from penreg_core.ui.panels.second_file import second_file
from penreg_core.ui.runtime.workspace import workspace


def validated(analysis: Analysis, early: bool = False) -> Validation | None:
    """If `early`, as soon as the performance is known."""

    work: Any = partial(analysis.validate_in_stages, workspace().plan.replicates)
    label = "Repeating the whole recipe on each resample"
    found: Validation | None = run_step("validation", label, work, is_enough=lambda _: early)
    return found


def performance(analysis: Analysis, checked: Validation) -> None:
    show_table(
        words.performance_frame(checked.held_out, checked.estimates, checked.apparent),
        "performance",
        3,
    )
    _curves(checked.held_out, checked.estimates, analysis.design.outcome)


def _curves(
    tested: Tested, estimates: Mapping[str, Estimate], outcome: str, where: str = ""
) -> None:
    if why := tested.observed.family.why_no_curves:
        st.info(why)
        return
    if tested.parts:
        st.caption(words.PARTS_NOTE)
        show_table(words.parts_frame(tested, outcome), f"{where}by_level")
    if part := part_choice(outcome, list(tested.parts), where):
        tested, estimates = tested.parts[part], tested.by_part[part]
    left, right = st.columns(2, gap="large")
    with left:
        figure = figures.calibration(curves.calibration(tested), tested.quantity(outcome))
        show_chart("Calibration", figure, words.calibration_sentence(estimates))
    if tested.observed.family.is_risk:
        with right:
            sentence = (
                "The further the curve bows above the line, the better the model ranks patients."
            )
            show_chart("ROC curve", figures.roc(tested), sentence)
        sentence = "The model is worth following at those thresholds where its line is the highest."
        with st.columns(2, gap="large")[0]:
            show_chart("Decision curve", figures.decision_curve(tested), sentence)


def stability(analysis: Analysis, _: Validation) -> None:
    if (checked := validated(analysis)) is None:
        return
    found, unit = checked.stability.flat, checked.held_out.quantity(analysis.design.outcome)
    left, right = st.columns(2, gap="large")
    with left:
        show_chart(
            "How far predictions move",
            figures.movement(found, unit),
            words.movement_sentence(checked),
        )
    with right:
        sentence = "Each dot is a patient's prediction. This chart stays out of the report."
        if found.rows.size > MOST_POINTS:
            sentence += f" It shows a random {MOST_POINTS:,}, and the file {found.rows.size:,}."
        show_chart("Each patient's move", figures.each_patient(found, unit), sentence)
        download(words.patients_frame(analysis, found), "each_patient")
    shares = words.selection_shares(analysis, found)
    figure = figures.selection(shares, "Share of resamples")
    title = "How often each " + (
        "predictor is kept" if analysis.model.penalty.selects else "term keeps its sign"
    )
    show_chart(title, figure, words.selection_sentence(analysis, shares))
    show_table(words.stability_frame(analysis, found), "stability")
    st.caption(
        "Penalised coefficients are biased towards zero: the intervals show stability, "
        "and are not tests."
    )


def subgroup_choice(analysis: Analysis) -> str | None:
    design = analysis.design
    names = [
        name
        for name in analysis.source.table.with_durations(analysis.settings.columns).names
        if name not in (design.outcome, *design.kind.companions)
    ]
    key = workspace().key_for("subgroup")
    about = help_on("Subgroup", also="A measurement is cut into thirds.")
    name: str | None = st.selectbox(
        "Subgroups of",
        names,
        None,
        placeholder="Choose a column",
        help=about,
        width=300,
        **kept(key),
    )
    workspace().revise(subgroup=name)
    return name


def subgroups(analysis: Analysis, checked: Validation) -> None:
    if (name := subgroup_choice(analysis)) is None:
        return
    found = run_step(
        "subgroups", "Measuring each subgroup", lambda _: subgroups_of(analysis, checked, name)
    )
    if found:
        show_table(words.subgroup_frame(*found, checked.held_out), "subgroups")
        st.caption(words.SUBGROUP_NOTE)
        measure = words.main_measure(checked.held_out)
        sentence = (
            "The line is the figure for everyone. Patients within a subgroup are more "
            "alike, so this "
            "measure is often lower there; calibration shows better whether a group is ill served."
        )
        show_chart(
            "Performance by subgroup",
            figures.subgroups(found.groups, measure, checked.estimates[measure].value),
            sentence,
        )


def sample_size(analysis: Analysis, checked: Validation) -> None:
    size = analysis.sample_size(checked)
    st.markdown(f"**{words.size_verdict(analysis, size)}** {words.size_method(analysis, size)}")
    show_table(words.size_frame(analysis, size), "sample_size")


def external(analysis: Analysis, _: Validation) -> None:
    space = workspace()
    with st.container():
        model = finished_model(analysis)
    if model is None:
        return
    label = "A file of other patients, with the same column names and the outcome"
    if (other := second_file(space, "external", label, model)) is None:
        return
    found = in_background(
        "external",
        (space.plan.inputs("model"), other),
        "Testing the model",
        lambda _: external_of(analysis, model, other),
    )
    if found is None:
        return
    verdict = words.verdict(found.tested, found.estimates, "On these patients")
    show_verdict("External validation", verdict, words.external_sentence(found), "external")
    show_table(words.performance_frame(found.tested, found.estimates), "external_performance", 3)
    _curves(found.tested, found.estimates, model.outcome, "external_")
    if found.scored.remarks:
        with st.expander("Rows with a note"):
            frame = scored_frame(model, found.scored)
            show_table(frame[frame["Note"] != ""], "external_notes")

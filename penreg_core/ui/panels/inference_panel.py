"""The Inference page's tabs."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from penreg_core.analysis import inference as tests
from penreg_core.figures import inference as figures
from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.report.text import inference as words
from penreg_core.report.text.glossary import help_on
from penreg_core.report.text.wording import label
from penreg_core.tables.design.build import Design
from penreg_core.ui.components.widgets import (
    bullets,
    kept,
    run_step,
    show_chart,
    show_table,
    show_verdict,
)
from penreg_core.ui.runtime.workspace import workspace


def _run(step: str, label: str, design: Design, **options: Any) -> Any:
    """A test joins the plan, and so the report, unless it is refused."""
    space = workspace()
    plan = space.revise(inferences=replace(space.plan.inferences, **options))
    found = run_step(step, label, partial(tests.TESTS[step], design, plan), tell=st.info)
    asked: dict[str, Any] = {step: not (space.jobs[step].error or space.jobs[step].cancelled)}
    space.revise(inferences=replace(plan.inferences, **asked))
    return found


def screening(design: Design) -> None:
    found = _run("screening", "Testing each predictor", design)
    if found is None:
        return
    show_verdict(
        "Which predictors go with the outcome, taken alone?",
        words.screening_verdict(design, found),
        words.screening_method(design, found),
    )
    show_table(words.screening_frame(design, found), "screening")
    bullets(
        [
            *words.cautions(found),
            "Bonferroni's and Holm's adjustments limit the chance of any false finding; "
            "Holm's is never the weaker test.",
            "Benjamini–Hochberg's limits the share of findings that are false, which "
            "suits a search among many genes.",
        ]
    )
    sentence = "Points on the line are what chance would give; real associations rise above it."
    show_chart(
        "p-values against chance",
        figures.against_chance(found.p, words.term_names(design)),
        sentence,
    )


def plain_model(design: Design) -> None:
    if plain := _run("plain", "Fitting", design):
        show_verdict(
            "Which matter once all the others are allowed for?",
            words.plain_verdict(design, plain),
            words.plain_method(plain),
        )
        show_table(words.plain_frame(design, plain), "unpenalised_model")
        st.caption(" ".join(words.cautions(plain)))


def selective(design: Design) -> None:
    strength, noise_sd = None, None
    if design.family.is_linear:
        with st.container(horizontal=True):
            strength, noise_sd = (
                st.number_input(
                    title,
                    0.0,
                    None,
                    None,
                    format="%g",
                    placeholder="Automatic",
                    help=about,
                    width=200,
                    **kept(workspace().key_for(title)),
                )
                for title, about in (
                    (
                        "λ for these tests",
                        help_on(
                            "λ",
                            "Selective inference",
                            also=(
                                "It must be fixed without the outcome's help, as the "
                                "automatic one is."
                            ),
                        ),
                    ),
                    (
                        "Noise SD",
                        help_on("Noise", also="Give its SD if you know it."),
                    ),
                )
            )
    found = _run("selective", "Testing", design, selective_strength=strength, noise_sd=noise_sd)
    if found is None:
        return
    *warnings, caution = words.cautions(found)
    for warning in warnings:
        st.warning(warning)
    show_verdict(
        "Which of the lasso's picks hold up?",
        words.selective_verdict(design, found),
        words.selective_method(design, found),
    )
    if found.terms.size:
        show_table(words.selective_frame(design, found), "selective_inference")
        sentence = (
            "A term that was only just selected gets a very wide interval: the selection "
            "used up the evidence."
        )
        show_chart(
            "Selective intervals",
            figures.selective_intervals(found, words.term_names(design)),
            sentence,
        )
        st.caption(caution)


def splitting(design: Design) -> None:
    names = [name for name, kind in PENALTIES.items() if kind.selects]
    name = st.selectbox(
        "Penalty that selects",
        names,
        format_func=label,
        width=260,
        help="Huber and ridge keep every term.",
        **kept("selector"),
    )
    if found := _run(
        "splitting", "Selecting on one half, testing on the other", design, selector=name
    ):
        show_verdict(
            "Which hold up on patients who played no part in picking them?",
            words.splitting_verdict(design, found),
            words.splitting_method(found),
        )
        show_table(words.splitting_frame(design, found), "sample_splitting")
        st.caption(" ".join(words.cautions(found)))

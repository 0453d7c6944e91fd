from dataclasses import replace

import streamlit as st

from penreg_core.analysis.plan import BOOTSTRAP_REPLICATES, Bootstrapping
from penreg_core.analysis.resampling import ByOutcome, run_bootstrap
from penreg_core.figures.comparison import out_of_bag
from penreg_core.report.text import bootstrap as words
from penreg_core.report.text.glossary import help_on
from penreg_core.resampling.draws import MAX_REPLICATES
from penreg_core.tables.choices import MISSING_METHODS
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import (
    bound,
    bullets,
    has_job,
    kept,
    literal,
    live,
    say,
    show_chart,
    show_table,
)
from penreg_core.ui.panels.settings_panel import settings_panel

space = navigation.enter()
navigation.heading(
    "Bootstrap",
    "The analysis of Hbid et al. (2020), for your data: each method's coefficients and error over "
    "many resamples of the patients, for one outcome or several.",
)
source, design = navigation.require_design(space)
if source.about:
    st.caption(literal(source.about))
assert space.choices is not None
settings = settings_panel(space.choices, design)
choices = settings.columns
if space.picks.current(settings):
    st.info("Each resample is tuned by the rule, so this page does not use your own λ.")

with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    own = (design.outcome, *design.kind.companions)
    others = st.multiselect(
        "More outcomes",
        [name for name in source.outcome_options(choices) if name not in own],
        placeholder="None",
        help=(
            "Each gets the same predictors, and none is used to predict another. Its kind is "
            "proposed from its values; to set that yourself, choose it on the Data page."
        ),
        width=380,
        **kept(space.key_for("more outcomes")),
    )
    st.selectbox(
        "Missing predictors",
        MISSING_METHODS,
        format_func=MISSING_METHODS.__getitem__,
        help=help_on(
            "Imputation",
            also="The paper used multiple imputation. This is the Data page's setting.",
        ),
        width=230,
        **bound(
            "gaps",
            choices.missing or "mean",
            lambda how: space.choose(replace(choices, missing=how)),
        ),
    )
    replicates = st.number_input(
        "Resamples",
        20,
        MAX_REPLICATES,
        BOOTSTRAP_REPLICATES,
        100,
        help=help_on("Bootstrap", "Out-of-bag"),
        width=150,
        **kept("resamples"),
    )
    clicked = st.button("Run the bootstrap", type="primary", icon=":material/play_arrow:")


def draw(so_far: ByOutcome) -> None:
    brackets = st.segmented_control(
        "In brackets", ["SD", "95% interval"], default="SD", required=True, **kept("brackets")
    )
    for number, result in enumerate(so_far.outcomes, start=1):
        if result.bootstrap.replicates < 2:
            continue
        st.subheader(literal(result.fits.design.outcome))
        say(words.meaning(result))
        coefficients = words.coefficient_frame(result, settings.rule)
        if len(coefficients):
            wide = words.side_by_side(coefficients, with_intervals=brackets != "SD")
            is_part = len(wide) < coefficients["Term"].nunique()
            st.markdown(
                f"Coefficients fitted to all the rows, with the bootstrap {brackets} in brackets."
                + (
                    f" These are the {len(wide)} terms kept most often; the file has all."
                    if is_part
                    else ""
                )
            )
            show_table(wide, f"bootstrap_coefficients_{number}", saved=coefficients)
        title = "Out-of-bag error" + (f" (outcome {number})" if others else "")
        show_chart(title, out_of_bag(result), words.error_sentence(result))
        errors = words.error_frame(result)
        show_table(errors.drop(columns="Outcome"), f"bootstrap_errors_{number}", saved=errors)
        bullets(words.method_sentences(result))
    bullets(words.HOW_TO_READ)


plan = space.revise(bootstrap=Bootstrapping(tuple(others), replicates))
key = plan.inputs("bootstrap")
if clicked or has_job("bootstrap", key):
    live(
        "bootstrap",
        key,
        "Refitting every method to each resample",
        lambda progress: run_bootstrap(source.table, plan, progress),
        draw,
        restart=clicked,
    )
else:
    space.abandon("bootstrap")
navigation.footer(source)

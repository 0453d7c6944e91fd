"""The check of proportional hazards, or of proportional odds."""

import numpy as np
import streamlit as st

from penreg_core.analysis.assumptions import Hazards, Odds, check_or_why_not
from penreg_core.analysis.fits import Fits, Model
from penreg_core.figures.assumptions import effect_by_place
from penreg_core.report.text import assumptions as words
from penreg_core.ui.components.widgets import in_background, literal, say, show_chart, show_table
from penreg_core.ui.runtime.workspace import workspace


def checked_assumption(fits: Fits, model: Model, key: object) -> Hazards | Odds | str | None:
    """A failure is shown at once, since it bears on every number of the model."""
    label = f"Checking that the {fits.family.proportional} are proportional"
    check = in_background("assumption", key, label, lambda _: check_or_why_not(fits, model))
    if isinstance(check, Hazards | Odds) and check.culprits:
        st.warning(literal(words.verdict(fits.design, check)))
        if isinstance(check, Hazards) and check.strata:
            space, kind = workspace(), fits.design.kind
            assert space.choices is not None
            stratified = space.choices.with_kind(
                family=kind.family, status=kind.status, strata=check.strata
            )
            title = literal(f"Use {check.strata} as strata")
            st.button(title, on_click=space.choose, args=(stratified,))
    return check


def assumptions_panel(fits: Fits, check: Hazards | Odds | str) -> None:
    if isinstance(check, str):
        say(check)
        return
    if not check.culprits:
        say(words.verdict(fits.design, check))
    effects = check.effects
    terms = [effects.terms[j] for j in np.argsort(-effects.departures)]
    term = st.selectbox("Term to check", terms, width=320, help="The least steady come first.")
    figure = effect_by_place(fits.design, effects, term)
    show_chart("Is the effect steady?", figure, words.chart_sentence(check))
    if isinstance(check, Hazards):
        show_table(words.tests_frame(check), "proportional_hazards", 3)
    st.caption(words.method(check))

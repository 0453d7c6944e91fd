"""The fits that the Fit page shows, and the one model that later pages work on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.equation_building import finish
from penreg_core.analysis.fits import Fits, fit_in_stages
from penreg_core.analysis.settings import Final, Settings
from penreg_core.analysis.sources import Source
from penreg_core.common import Progress
from penreg_core.errors import InputError
from penreg_core.evaluation.validation import DEFAULT_REPLICATES
from penreg_core.penalties.penalty import Penalty
from penreg_core.report.documents.calculator import calculator
from penreg_core.report.text.glossary import help_on
from penreg_core.report.text.wording import in_sentence, label, listed, number
from penreg_core.resampling.draws import MAX_REPLICATES
from penreg_core.saved.model import SavedModel
from penreg_core.saved.model_file import MODEL_FILE
from penreg_core.tables.design.build import Design
from penreg_core.ui.components.widgets import bound, file_button, kept, literal, run_step
from penreg_core.ui.panels.settings_panel import settings_panel
from penreg_core.ui.runtime.workspace import Workspace, workspace


def current_fits(space: Workspace, design: Design, early: bool = False) -> tuple[Settings, Fits]:
    """Draws the sidebar. Stops the page until the fits are there, or if `early`, the one shown."""
    assert space.choices is not None
    settings = settings_panel(space.choices, design, shows_outer=not early)
    with st.container():
        if cleared := [in_sentence(name) for name in space.picks.cleared(settings)]:
            st.info(f"Your own λ for {listed(cleared)} was cleared, because its curve has changed.")
        fits = fits_for(space, design, settings, early)
    if fits is None:
        st.stop()
    return settings, fits


def fits_for(
    space: Workspace, design: Design, settings: Settings, early: bool = False
) -> Fits | None:
    last: Any = space.jobs.get("fit")
    is_alike = last and space.plan.inputs("curves").items() <= last.key.items()
    earlier = last.result if is_alike else None
    first = shown_method(space, settings.penalties)

    def work(progress: Progress) -> Iterator[Fits] | Fits:
        return fit_in_stages(design, settings, progress, first, earlier)

    def is_enough(fits: Fits) -> bool:
        return early and shown_method(space, fits.penalties) in fits.by_name

    return run_step("fit", "Fitting and cross-validating", work, is_enough=is_enough)


def shown_method(space: Workspace, penalties: Sequence[Penalty]) -> str:
    names = [penalty.name for penalty in penalties]
    return space.method if space.method in names else names[0]


def chosen_analysis(space: Workspace, source: Source, design: Design) -> Analysis:
    settings, fits = current_fits(space, design)
    names, method = list(fits.by_name), shown_method(space, fits.penalties)
    strength, horizon, declared = space.picks.current(settings).get(method), None, None
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.selectbox(
            "Model",
            names,
            format_func=label,
            help="The method shown on the Fit page, with the sidebar's settings.",
            width=220,
            **bound("model", method, lambda name: setattr(space, "method", name)),
        )
        if fits.family.has_horizon:
            since = f"after {design.kind.start}" if design.kind.start else design.outcome
            horizon = st.number_input(
                literal(f"Horizon ({since})"),
                0.0,
                value=None,
                format="%g",
                placeholder=f"{fits.family.horizon(design.y, None):g}",
                help=help_on("Horizon"),
                width=200,
                **kept(space.key_for("horizon")),
            )
        if fits.family.is_linear:
            about = (
                "If the outcome has limits, such as Barthel 0 to 20, predictions are held "
                "within them."
            )
            declared = [
                st.number_input(
                    title,
                    value=None,
                    format="%g",
                    placeholder="None",
                    help=about,
                    width=200,
                    **kept(space.key_for(title)),
                )
                for title in ("Outcome's lowest value", "Outcome's highest value")
            ]
        if strength is not None:
            st.markdown(f":blue-badge[Your own λ = {number(strength)}]")
        elif declared and declared.count(None) == 1:
            st.caption("Give both limits.")
    limits = None if not declared or None in declared else (declared[0], declared[1])
    settings = replace(settings, final=Final(method, strength, horizon, limits))
    space.use_settings(settings)
    try:
        return Analysis(source, settings, fits)
    except InputError as error:
        st.error(literal(str(error)))
        st.stop()


def finished_model(analysis: Analysis) -> SavedModel | None:
    label = "Working out the prediction's interval"
    return run_step("model", label, lambda progress: finish(analysis, progress))


def resamples_input() -> None:
    about = help_on("Bootstrap", also="More resamples give steadier intervals, and take longer.")
    replicates = st.number_input(
        "Validation resamples",
        20,
        MAX_REPLICATES,
        DEFAULT_REPLICATES,
        100,
        help=about,
        **kept("validation resamples"),
    )
    workspace().revise(replicates=replicates)


def model_downloads(model: SavedModel) -> None:
    about = "Its equation and settings, with no patient's row. The Predict page reopens it."
    file_button("Save the model", lambda: MODEL_FILE.write(model), "model.json", about=about)
    about = "One file that a colleague can open in any browser, with nothing installed."
    file_button("Calculator", lambda: calculator(model), "calculator.html", about=about)

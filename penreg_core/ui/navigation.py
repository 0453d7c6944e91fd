"""The pages, and what each needs before it can show anything."""

from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from penreg_core.analysis import sources
from penreg_core.analysis.sources import Source
from penreg_core.errors import PenRegError
from penreg_core.locations import app_folder
from penreg_core.parallel import scheduler_address
from penreg_core.report.text.data_sentences import rows_in_use
from penreg_core.tables.design.build import Design
from penreg_core.ui.components.widgets import literal
from penreg_core.ui.runtime import visits
from penreg_core.ui.runtime.jobs import explain
from penreg_core.ui.runtime.privacy import served_as
from penreg_core.ui.runtime.workspace import Workspace, workspace

SECTIONS = {
    "": {
        "home": "PenReg",
        "data": "Data",
        "fit": "Fit",
        "collinearity": "Collinearity",
        "compare": "Compare",
        "inference": "Inference",
        "validate": "Validate",
        "predict": "Predict",
        "report": "Report",
    },
    "Studies": {"study": "Study", "paper": "Paper", "bootstrap": "Bootstrap"},
    "Learn": {"lessons": "Lessons", "glossary": "Glossary"},
}
PAGES = {name: title for pages in SECTIONS.values() for name, title in pages.items()}
_ICON = str(Path(__file__).with_name("icon.svg"))
_ROUTED = "routed"
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 1280px; padding: 4.5rem 2.5rem 4rem; }
[data-testid="stHeaderActionElements"] { display: none; }
[data-testid="stColumn"]:has([data-testid="stPlotlyChart"]) { min-width: min(400px, 100%); }
div:has(> [class*="st-key-hidden-"]), div:has(> .st-key-notices:empty) { display: none; }
.stDownloadButton [kind="tertiary"] { opacity: 0.7; min-height: 2rem; }
.stDownloadButton [kind="tertiary"] p { font-size: 0.85rem; }
.st-key-slide [data-testid="stColumn"] { min-width: 220px !important; }
.st-key-slide .stAlert p { font-size: 1.15rem; }
.stMain:has(.st-key-slide) h1 { font-size: 1.6rem; padding: 0 0 0.3rem; }
</style>"""


def run() -> None:
    st.session_state[_ROUTED] = True
    page = _navigation()
    st.logo(_ICON, size="large")
    st.html(_STYLE)
    if scheduler_address() and page.title != PAGES["home"]:
        st.caption(f":material/lan: {privacy_promise()}")
    try:
        visits.begin()
        visits.notices()
        page.run()
    except Exception as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    st.error(literal(explain(error)))
    return True


def enter(is_simulating: bool = False) -> Workspace:
    """Every page starts here. On a cold server, a deep link runs the page without app.py."""
    if _ROUTED not in st.session_state:
        _navigation()
        st.rerun()
    workspace().synthetic_on_view = is_simulating or None
    return workspace()


def path_of(page: str) -> str:
    return f"pages/{page}.py"


def open_example(name: str = "stroke_soop") -> None:
    workspace().load(sources.open_example(name))


def privacy_promise() -> str:
    if address := scheduler_address():
        return literal(
            f"PenReg was started with the cluster at {address}: comparisons and resampling send "
            "your rows there."
        )
    if name := served_as():
        return literal(
            f"Your data go to the server {name} alone, and are never saved there. They are "
            f"cleared {visits.SERVED_GRACE // 60:.0f} minutes after this tab closes or loses its "
            "connection."
        )
    return "Your data stay on this computer. Nothing is sent anywhere or saved."


def forget_button(place: str) -> None:
    about = "Clears this tab's data, settings and results at once."
    if st.button(
        "Forget my data",
        icon=":material/delete:",
        type="tertiary",
        help=about,
        key=f"forget {place}",
    ):
        visits.forget()
        st.switch_page(path_of("home"))


def heading(title: str, purpose: str) -> None:
    st.title(title)
    st.markdown(purpose)


def require_design(space: Workspace) -> tuple[Source, Design]:
    """The data to analyse, named under the heading; or else what to do first, and stop."""
    source = space.source
    if source is None:
        st.info("There are no data yet.")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Load the stroke example", type="primary", on_click=open_example)
            st.page_link(path_of("data"), label="Upload a file or simulate data")
        st.stop()
    try:
        if space.choices is None:
            raise PenRegError("Choose the outcome first.")
        design = space.design()
    except PenRegError as error:
        st.warning(literal(str(error)))
        st.page_link(path_of("data"), label="Go to the Data page", icon=":material/arrow_back:")
        st.stop()
    rows = rows_in_use(design)
    target = design.family.target(design.outcome, design.kind)
    facts = f"{source.title} · predicting {target} · {rows} · terms: {len(design.terms):,}"
    st.caption((":orange-badge[Synthetic] " if source.is_synthetic else "") + literal(facts))
    undo_offer(space)
    return source, design


def undo_offer(space: Workspace) -> None:
    def undo() -> None:
        widgets = space.undo_load()
        space.settings |= widgets
        st.session_state.update(widgets)

    if space.replaced:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                literal(f"These data replaced your work on {space.replaced[-1].source.title}."),
                width="content",
            )
            st.button("Go back to it", type="tertiary", icon=":material/undo:", on_click=undo)
            st.button(
                "Discard it",
                type="tertiary",
                icon=":material/delete:",
                on_click=space.replaced.clear,
            )


def footer(
    source: Source, next_page: str | None = None, label: str = "", forget: bool = True
) -> None:
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        if next_page:
            st.page_link(path_of(next_page), label=label, icon=":material/arrow_forward:")
        if forget:
            forget_button("footer")
    if source.credit:
        st.caption(literal(f"Data: {source.credit}"))


def _navigation() -> StreamlitPage:
    # Without a local icon, the browser would fetch one from the internet.
    st.set_page_config(page_icon=_ICON, layout="wide")
    pages = {
        section: [
            st.Page(app_folder() / path_of(name), title=title, default=name == "home")
            for name, title in titles.items()
        ]
        for section, titles in SECTIONS.items()
    }
    return st.navigation(pages, position="top")

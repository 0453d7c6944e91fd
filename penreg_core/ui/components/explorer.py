"""Mounts the browser-side chart of coefficient paths and the CV curve."""

from collections.abc import Callable
from importlib.resources import files

import numpy as np
import streamlit as st

from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats
from penreg_core.figures import paths
from penreg_core.figures.path_chart import path_chart
from penreg_core.report.text import fit_sentences
from penreg_core.resampling.criteria import Criteria
from penreg_core.ui.components.widgets import image_buttons

_KEY = "explorer"
_CSS, _JS = (
    files(__package__).joinpath(f"explorer.{kind}").read_text("utf-8") for kind in ("css", "js")
)


def path_explorer(
    fits: Fits,
    model: Model,
    truth: Floats | None,
    criteria: Criteria | None,
    synthetic: bool,
    on_pick: Callable[[int], None],
) -> None:
    """`on_pick` receives a position on the path, when the user asks to use the cursor's λ."""
    data = path_chart(
        model, model.for_each_name(fits.fitted_to(model).factors), truth, criteria
    ) | {
        "id": f"{id(model.cv)}-{model.index}",
        "synthetic": synthetic,
        "pathsSentence": fit_sentences.paths_sentence(fits, model),
        "curveSentence": fit_sentences.curve_sentence(model),
    }

    def picked() -> None:
        index = st.session_state[_KEY]["picked"]
        if isinstance(index, int) and 0 <= index < model.cv.lambdas.size:
            on_pick(index)

    # Registered on each run, because the registry belongs to the running server.
    mount = st.components.v2.component(
        "path_explorer", html='<div class="explorer"></div>', css=_CSS, js=_JS
    )
    mount(key=_KEY, data=data, on_picked_change=picked)
    if np.count_nonzero(model.cv.lambdas) > 1:
        with st.container(horizontal=True, gap="small"):
            image_buttons(
                "paths", lambda: paths.coefficient_paths(data, model.strength), "Paths as "
            )
            image_buttons("curve", lambda: paths.error_curve(data, model.strength), "Curve as ")

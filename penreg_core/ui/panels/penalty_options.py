"""Widgets for the penalties that have settings besides a grid."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from penreg_core.analysis.fits import basis_size
from penreg_core.errors import InputError
from penreg_core.penalties.adaptive_lasso import INITIAL_ESTIMATES, AdaptiveLasso
from penreg_core.penalties.group_lasso import GroupLasso
from penreg_core.penalties.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.penalties.total_variation import TotalVariation
from penreg_core.tables.design.build import Design
from penreg_core.ui.components.widgets import kept, literal
from penreg_core.ui.runtime.workspace import workspace

_MOST_LISTED = 60


def _adaptive(design: Design) -> dict[str, Any]:
    initial = st.selectbox(
        "Adaptive lasso's first fit",
        list(INITIAL_ESTIMATES),
        format_func=INITIAL_ESTIMATES.__getitem__,
        help="Automatic uses the unpenalised fit where it has one answer, and else ridge.",
        **kept("initial"),
    )
    return {"initial": initial}


def _group(design: Design) -> dict[str, Any]:
    about = (
        "Then predictions do not depend on a category's reference level. Groups are set on "
        "the Data page."
    )
    return {
        "orthonormal": st.checkbox(
            "Make each group orthonormal", True, help=about, **kept("orthonormal")
        )
    }


def _total_variation(design: Design) -> dict[str, Any]:
    numbers = [each.labels[0] for each in design.recipe.predictors if each.reference is None]
    key = f"order {hash(tuple(numbers))}"
    about = "Terms outside the order are adjusted for, without a penalty."
    if len(numbers) <= _MOST_LISTED:
        return {
            "columns": st.multiselect(
                "Total variation: terms in order",
                numbers,
                numbers,
                help=about,
                wrap=True,
                **kept(key),
            )
        }
    first = st.selectbox("Total variation: first term", numbers, help=about, **kept(f"first {key}"))
    last = st.selectbox("Last term", numbers, len(numbers) - 1, **kept(f"last {key}"))
    return {"columns": numbers[numbers.index(first) : numbers.index(last) + 1]}


def _highly_adaptive(design: Design) -> dict[str, Any]:
    degrees = {1: "1: curves only", 2: "2: pairs interact", 3: "3: triples interact"}
    options = {
        "max_degree": st.selectbox(
            "Highly adaptive lasso (max_degree)",
            list(degrees),
            format_func=degrees.__getitem__,
            **kept("degree"),
        ),
        "smoothness_orders": st.selectbox(
            "Shape (smoothness_orders)",
            [1, 0],
            format_func=["0: steps", "1: bends"].__getitem__,
            **kept("smoothness"),
        ),
        "num_knots": st.number_input(
            "Knots (num_knots)",
            2,
            500,
            20,
            help="For each predictor; halved at each higher degree.",
            **kept("knots"),
        ),
    }
    space, penalty = workspace(), HighlyAdaptiveLasso(**options)
    try:
        size = space.remember(
            "basis", (space.choices, penalty), lambda: basis_size(design, penalty)
        )
        st.caption(f"Its basis has up to {size:,} functions.")
    except InputError as error:
        st.caption(literal(str(error)))
    return options


OPTIONS: dict[str, Callable[[Design], dict[str, Any]]] = {
    AdaptiveLasso.name: _adaptive,
    GroupLasso.name: _group,
    TotalVariation.name: _total_variation,
    HighlyAdaptiveLasso.name: _highly_adaptive,
}

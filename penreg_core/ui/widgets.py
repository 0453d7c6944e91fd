"""Small pieces that every page uses."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from penreg_core.common import Progress
from penreg_core.figures.style import label_synthetic
from penreg_core.report.frames import to_csv
from penreg_core.solvers.compiled import is_compiling
from penreg_core.ui.jobs import Job
from penreg_core.ui.workspace import workspace

Result = TypeVar("Result")

KEPT: dict[str, Any] = {"persist_state": "session"}  # a widget's value survives changing page
# Only for lessons and simulations: nothing from an uploaded file may enter the address.
IN_ADDRESS: dict[str, Any] = {"bind": "query-params", **KEPT}
_PATIENCE = 0.5  # seconds; quicker work shows no progress bar
_CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["toImage", "resetScale2d"]],
    "toImageButtonOptions": {"scale": 3},
}


def literal(text: str) -> str:
    """Users' text, made inert for anything that Streamlit reads as Markdown."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
    # Links, emoji codes and arrows are found after escapes are read; a word joiner hides them.
    return re.sub(r"(\\:(?=\S)|\\@|www(?=\\\.)|\\[-<>](?=\\[-=>]))", "\\1\u2060", escaped)


def say(text: str) -> None:
    st.markdown(literal(text))


def bullets(lines: Iterable[str]) -> None:
    if text := "\n".join(f"- {literal(line)}" for line in lines):
        st.markdown(text)


def show_verdict(title: str, verdict: str, method: str) -> None:
    with st.container(border=True, key="verdict"):
        st.caption(title)
        st.subheader(literal(verdict))
        st.caption(literal(method))


def show_chart(title: str, figure: go.Figure, sentence: str) -> None:
    if workspace().shows_synthetic:
        label_synthetic(figure)
    st.markdown(f"#### {title}", anchors=False)
    st.plotly_chart(figure, config=_CHART_CONFIG, key=f"chart {title}", alt=title)
    say(sentence)


def show_table(frame: pd.DataFrame, file_name: str | None = None, digits: int = 4) -> None:
    formats = {
        name: st.column_config.NumberColumn(format=f"%.{digits}g")
        for name in frame.select_dtypes("float")
    }
    height: Any = "content" if len(frame) <= 20 else 600
    st.dataframe(frame, height=height, hide_index=True, column_config=formats, placeholder="")
    if file_name:
        download(frame, file_name)


def download(frame: pd.DataFrame, file_name: str) -> None:
    origin = "synthetic" if workspace().shows_synthetic else ""
    st.download_button(
        "Download as CSV",
        lambda: to_csv(frame, origin),
        f"{origin}_{file_name}.csv".lstrip("_"),
        "text/csv",
        key=f"download {file_name}",
        on_click="ignore",
        icon=":material/download:",
    )


def shown_if(applies: bool, name: str) -> DeltaGenerator:
    """Hides a widget instead of dropping it: only one that exists passes a value to the address."""
    return st.container(key=f"{'shown' if applies else 'hidden'} {name}")


def bound(key: str, value: object, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments for a widget whose value lives in the workspace."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def in_background(
    name: str, key: object, label: str, work: Callable[[Progress], Result]
) -> Result | None:
    """The result for `key`, or None while progress, an error or "cancelled" is shown instead.

    A result for any other key is dropped, so a stale one cannot be shown.
    """
    job = _job_for(name, key, work)
    if not (job.done.is_set() or job.cancelled):
        st.fragment(_show_progress, run_every=0.3)(job, name, label)
        return None
    _show_mishap(job, name)
    result: Result | None = None if job.cancelled else job.result
    return result


def live(
    name: str,
    key: object,
    label: str,
    work: Callable[[], Iterator[Result]],
    draw: Callable[[Result], None],
) -> None:
    """Draws the results so far as they arrive. Those of a cancelled job stay."""
    job = _job_for(name, key, lambda _: work())
    is_waiting = not (job.done.is_set() or job.cancelled)

    @st.fragment(run_every=1.0 if is_waiting else None)
    def show() -> None:
        with st.container():  # always there, so that the charts keep their place
            if is_waiting:
                _show_progress(job, name, label)
            else:
                _show_mishap(job, name)
        if job.result is not None and not job.error:
            draw(job.result)

    show()


def has_job(name: str, key: object) -> bool:
    job = workspace().jobs.get(name)
    return job is not None and job.key == key


def _job_for(name: str, key: object, work: Callable[[Progress], object]) -> Job:
    jobs = workspace().jobs
    if not has_job(name, key):
        if name in jobs:
            jobs[name].cancel()
        jobs[name] = Job(key, work)
        jobs[name].done.wait(_PATIENCE)
    return jobs[name]


def _show_mishap(job: Job, name: str) -> None:
    if job.cancelled:
        kept = f" What follows is from {job.fraction:.0%} of the work." * (job.result is not None)
        st.info(f"Cancelled. Change a setting, or run it again.{kept}")
        if st.button("Run again", key=f"again {name}"):
            workspace().jobs[name] = Job(job.key, job.work)
            st.rerun()
    elif job.error:
        st.error(literal(job.error))


def _show_progress(job: Job, name: str, label: str) -> None:
    if job.done.is_set() or job.cancelled:
        st.rerun()
    first_time = (
        "Preparing the solvers for this computer. This happens once, and takes under a minute."
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(job.fraction, first_time if is_compiling() else f"{label}… {job.fraction:.0%}")
        st.button("Cancel", key=f"cancel {name}", on_click=job.cancel)

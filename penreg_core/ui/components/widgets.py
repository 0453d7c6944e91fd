"""Small pieces that every page uses."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from penreg_core.common import Progress
from penreg_core.figures.style import label_synthetic
from penreg_core.report.tables.exports import fits_in_excel, to_csv, to_excel
from penreg_core.solvers.compiled import COMPILING, is_compiling
from penreg_core.ui.runtime.internals import Container
from penreg_core.ui.runtime.jobs import Job
from penreg_core.ui.runtime.workspace import workspace

_PATIENCE = 0.5  # seconds; quicker work shows no progress bar
_BLINK = 0.05  # a page is not drawn twice for the sake of so little
_POLL = 0.2
_MOST_ROWS = 50_000
_CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["resetScale2d"]],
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


def show_verdict(title: str, verdict: str, method: str, key: str = "verdict") -> None:
    with st.container(border=True, key=key):
        st.caption(title)
        st.subheader(literal(verdict))
        st.caption(literal(method))


def show_tabs(sections: Mapping[str, Callable[..., None]], key: str, *given: object) -> None:
    """Only the open tab is drawn, so only its work is started."""
    tabs = st.tabs(list(sections), key=key, on_change="rerun")
    for tab, draw in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab:
                draw(*given)


def show_chart(title: str, figure: go.Figure, sentence: str = "") -> None:
    if workspace().shows_synthetic:
        label_synthetic(figure)
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.markdown(f"#### {title}", anchors=False, width="stretch")
        image_buttons(title, lambda: figure)
    st.plotly_chart(figure, config=_CHART_CONFIG, key=f"chart {title}", alt=title)
    if sentence:
        say(sentence)


def image_buttons(title: str, figure: Callable[[], go.Figure], prefix: str = "") -> None:
    is_synthetic = workspace().shows_synthetic

    def draw(kind: str) -> bytes:
        from penreg_core.figures.static import image  # Matplotlib is slow to load

        return image(label_synthetic(figure()) if is_synthetic else figure(), kind)

    name = re.sub(r"\W+", "_", title.lower()).strip("_")
    for kind in ("svg", "png"):
        file_button(prefix + kind.upper(), partial(draw, kind), f"{name}.{kind}", "tertiary")


def show_table(
    frame: pd.DataFrame, file_name: str, digits: int = 4, saved: pd.DataFrame | None = None
) -> None:
    """`saved` is what the files hold, if that is more than is shown."""
    formats: dict[str, Any] = {
        name: st.column_config.NumberColumn(format=f"%.{digits}g")
        for name in frame.select_dtypes("float")
    }
    formats["Note"] = st.column_config.TextColumn(width="large")
    height: Any = "content" if len(frame) <= 20 else 600
    with st.container(gap=None):
        st.dataframe(
            frame[:_MOST_ROWS],
            height=height,
            hide_index=True,
            column_config=formats,
            placeholder="",
        )
        if len(frame) > _MOST_ROWS:
            st.caption(f"The first {_MOST_ROWS:,} of {len(frame):,} rows. The files hold them all.")
        download(frame if saved is None else saved, file_name)


def download(frame: pd.DataFrame, file_name: str) -> None:
    origin = "synthetic" if workspace().shows_synthetic else ""
    with st.container(horizontal=True, gap="small"):
        file_button("CSV", lambda: to_csv(frame, origin), f"{file_name}.csv", "tertiary")
        if fits_in_excel(frame):
            file_button("Excel", lambda: to_excel(frame, origin), f"{file_name}.xlsx", "tertiary")


def file_button(
    label: str,
    content: Callable[[], bytes],
    file_name: str,
    kind: Any = "secondary",
    about: str | None = None,
) -> None:
    """The file is made on the click."""
    st.download_button(
        label,
        content,
        ("synthetic_" if workspace().shows_synthetic else "") + file_name,
        key=f"download {file_name}",
        help=about,
        on_click="ignore",
        type=kind,
        icon=":material/download:",
    )


def part_choice(outcome: str, parts: list[str], where: str = "") -> str | None:
    """One cut of a scale, or one class; None for an outcome that has no parts."""
    if not parts:
        return None
    part: str = st.selectbox(
        "Show the risk of",
        parts,
        (len(parts) - 1) // 2,
        lambda name: f"{outcome} {name}",
        key=f"part {where} {parts}",
        width=320,
    )
    return part


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget whose value survives changing page, and reloading the tab."""
    if key in st.session_state:
        workspace().settings[key] = st.session_state[key]
    return {"key": key, "persist_state": "session"}


def in_address(key: str) -> dict[str, Any]:
    """Only for lessons and simulations: nothing from an uploaded file may enter the address."""
    workspace().in_address.add(key)
    return {"bind": "query-params", **kept(key)}


def shown_if(applies: bool, name: str) -> Container:
    """Hides a widget instead of dropping it: only one that exists passes a value to the address."""
    return st.container(key=f"{'shown' if applies else 'hidden'} {name}")


def bound(key: str, value: object, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments for a widget whose value lives in the workspace."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def in_background[Result](
    name: str,
    key: object,
    label: str,
    work: Callable[[Progress], Iterator[Result] | Result],
    tell: Callable[[str], object] = st.error,
    is_enough: Callable[[Result], bool] = lambda _: False,
) -> Result | None:
    """The result for `key`, or None while progress, an error or "cancelled" is shown instead.

    A result for any other key is dropped, so a stale one cannot be shown. Of work that yields its
    results so far, one that `is_enough` comes back early.
    """
    job = _job_for(name, key, work)

    def has_enough() -> bool:
        return job.result is not None and not job.error and is_enough(job.result)

    if not has_enough():
        if not (job.done.is_set() or job.cancelled):
            st.fragment(_show_progress, run_every=_POLL)(job, name, label, has_enough)
            return None
        _show_mishap(job, name, tell)
        if job.cancelled or job.error:
            return None
    result: Result = job.result
    return result


def run_step[Result](
    step: str, label: str, work: Callable[[Progress], Iterator[Result] | Result], **options: Any
) -> Result | None:
    """`in_background`, for a step of the workspace's plan."""
    return in_background(step, workspace().plan.inputs(step), label, work, **options)


def live[Result](
    name: str,
    key: object,
    label: str,
    work: Callable[[Progress], Iterator[Result]],
    draw: Callable[[Result], None],
    restart: bool = False,
) -> None:
    """Draws the results so far as they arrive. Those of a cancelled job stay."""
    if restart and has_job(name, key) and workspace().jobs[name].cancelled:
        del workspace().jobs[name]
    job = _job_for(name, key, work)
    is_waiting = not (job.done.is_set() or job.cancelled)

    @st.fragment(run_every=1.0 if is_waiting else None)
    def show() -> None:
        with st.container():  # always there, so that the charts keep their place
            if is_waiting:
                _show_progress(job, name, label)
            else:
                _show_mishap(job, name, shows_part=job.result is not None)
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
        if jobs[name].has_news.wait(_PATIENCE):
            jobs[name].done.wait(_BLINK)
    return jobs[name]


def _show_mishap(
    job: Job, name: str, tell: Callable[[str], object] = st.error, shows_part: bool = False
) -> None:
    if job.cancelled:
        kept = f" What follows is from {job.fraction:.0%} of the work." if shows_part else ""
        st.info(f"Cancelled. Change a setting, or run it again.{kept}")
        if st.button("Run again", key=f"again {name}"):
            workspace().jobs[name] = Job(job.key, job.work)
            st.rerun()
    elif job.error:
        tell(literal(job.error))


def _show_progress(
    job: Job, name: str, label: str, has_enough: Callable[[], bool] = lambda: False
) -> None:
    if job.done.is_set() or job.cancelled or has_enough():
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(
            job.fraction,
            COMPILING if is_compiling() else f"{label}… {job.fraction:.0%}{_time_left(job)}",
        )
        st.button("Cancel", key=f"cancel {name}", on_click=job.cancel)


def _time_left(job: Job) -> str:
    spent = time.monotonic() - job.started
    if spent < 8 or job.fraction < 0.02:
        return ""
    minutes = spent * (1 - job.fraction) / job.fraction / 60
    return " · under a minute left" if minutes < 1 else f" · about {minutes:.0f} min left"

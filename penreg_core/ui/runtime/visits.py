"""Which tab owns which workspace, so that it survives a reload or a lost connection.

A workspace's key is kept in the tab's session storage. Unlike an address it is never shared, and
unlike a cookie it is sent to no other program on the computer. On the user's own computer it is
also kept in the browser's local storage, so that a new tab can offer a closed one's work.
"""

import math
import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass

import streamlit as st

from penreg_core.errors import PenRegError
from penreg_core.ui.components.widgets import literal
from penreg_core.ui.runtime.internals import forget_uploads, is_connected, session_id
from penreg_core.ui.runtime.privacy import served_as
from penreg_core.ui.runtime.workspace import Workspace

MAX_WORKSPACES = 100
GRACE = 120.0  # seconds for which an empty workspace waits for its tab to come back
SERVED_GRACE = 1800.0  # and one with work in it, on a shared server
_KEEPER = """export default function ({ data, setTriggerValue }) {
    const known = sessionStorage.getItem("penreg");
    const all = data.isOwn ? JSON.parse(localStorage.getItem("penreg") ?? "[]") : [];
    if (!data.settled && (known ? known !== data.key : all.length)) {
        return setTriggerValue("known", { known, all });
    }
    sessionStorage.setItem("penreg", data.key);
    document.body.dataset.visit = "settled";
    if (data.isOwn && !all.includes(data.key)) {
        localStorage.setItem("penreg", JSON.stringify([...all, data.key].slice(-100)));
    }
}"""


@dataclass
class _Visit:
    space: Workspace
    session: str
    left_at: float | None = None


_visits: dict[str, _Visit] = {}
_emptied: deque[str] = deque(maxlen=10_000)  # keys whose end lost nothing
_lock = threading.Lock()


def begin() -> None:
    """At the start of every run. A reloaded tab starts empty, then tells us the key that it has."""
    key = st.session_state.get("visit")
    if key not in _visits:
        sweep(make_room=len(_visits) >= MAX_WORKSPACES)
        with _lock:
            if len(_visits) >= MAX_WORKSPACES:
                raise PenRegError(
                    f"PenReg is open in {MAX_WORKSPACES} tabs, its limit. Try again soon."
                )
            key = secrets.token_urlsafe(24)
            _visits[key] = _Visit(Workspace(), session_id())
        st.session_state.update(visit=key, workspace=_visits[key].space)
    state = st.session_state
    # Registered on each run, because the registry belongs to the running server.
    keeper = st.components.v2.component("visit_keeper", js=_KEEPER)
    data = {
        "key": state["visit"],
        "settled": state.get("settled", False),
        "isOwn": not served_as(),
    }
    with st.container(key="hidden keeper"):
        keeper(key="keeper", data=data, on_known_change=_returned)


def _returned() -> None:
    state = st.session_state
    state["settled"] = True
    match state["keeper"]["known"]:
        case {"known": str(known)}:
            state["was lost"] = known not in _visits and known not in _emptied
            _resume(known)
        case {"all": list(keys)} if not served_as():
            state["closed tabs"] = [key for key in keys if isinstance(key, str)]


def _resume(known: str) -> None:
    state, visit = st.session_state, _visits.get(known)
    for _ in range(20):  # the old connection may close a moment after the new one opens
        if visit is None or not is_connected(visit.session):
            break
        time.sleep(0.05)
    else:
        state["closed tabs"] = [known]  # a copy of an open tab, or a connection not yet given up
        return
    with _lock:
        if visit is None or known not in _visits:
            return
        fresh = _visits.pop(state["visit"])
        visit.session, visit.left_at = fresh.session, None
    # This page's address outranks what the tab had before, or a shared link would not be exact.
    from_address = {key for key in fresh.space.in_address if key in state}
    state.update(
        {key: value for key, value in visit.space.settings.items() if key not in from_address}
    )
    state.update(visit=known, workspace=visit.space)
    fresh.space.clear()


def notices() -> None:
    """Work that was lost, and work that a closed tab left behind."""
    state = st.session_state
    with st.container(key="notices"):
        if state["workspace"].holds_work:
            state["was lost"] = False
            return
        if state.get("was lost"):
            waited = (
                f"it was away for over {SERVED_GRACE // 60:.0f} minutes, or the server was full "
                "or restarted"
            )
            st.warning(
                "Any data and results that this tab held are gone: "
                f"{waited if served_as() else 'PenReg was restarted'}. "
                "Nothing was saved, so open your file again."
            )
        for key in state.get("closed tabs", ()):
            visit = _visits.get(key)
            if visit and visit.space.source and not is_connected(visit.session):
                with st.container(horizontal=True, vertical_alignment="center", border=True):
                    st.markdown(literal(f"Your work on {visit.space.source.title} is still here."))
                    st.button(
                        "Take it up", key=f"resume {id(visit)}", on_click=_resume, args=(key,)
                    )
                    st.button("Forget it", key=f"drop {id(visit)}", on_click=_drop, args=(key,))


def _drop(key: str) -> None:
    with _lock:
        if visit := _visits.pop(key, None):
            visit.space.clear()
            _emptied.append(key)


def forget() -> None:
    """Everything of this tab's, Streamlit's copies of its uploads included."""
    _drop(st.session_state["visit"])
    forget_uploads()
    st.session_state.clear()
    st.session_state["settled"] = True


def sweep(make_room: bool = False) -> list[str]:
    """Free the workspaces that have waited long enough. Return the sessions that have ended.

    On the user's own computer, one that holds work waits for as long as PenReg runs.
    """
    now, ended = time.monotonic(), []
    patience = SERVED_GRACE if served_as() else math.inf
    with _lock:
        for visit in _visits.values():
            visit.left_at = None if is_connected(visit.session) else visit.left_at or now
        left = {key: now - at for key, each in _visits.items() if (at := each.left_at) is not None}
        for key in sorted(left, key=lambda key: (_visits[key].space.holds_work, -left[key])):
            visit = _visits[key]
            if left[key] >= GRACE and visit.session:  # we hold our own copy of its uploads
                ended.append(visit.session)
                visit.session = ""
            is_due = left[key] >= (patience if visit.space.holds_work else GRACE)
            if is_due or (make_room and len(_visits) >= MAX_WORKSPACES):
                if not visit.space.holds_work:
                    _emptied.append(key)
                _visits.pop(key).space.clear()
    return ended

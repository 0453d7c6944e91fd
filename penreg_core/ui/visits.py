"""Which tab owns which workspace, so that it survives a reload and is freed after the tab closes.

A workspace's key is kept in the tab's session storage. Unlike an address it is never shared, and
unlike a cookie it ends with the tab and is sent to no other program on the computer.
"""

import secrets
import threading
import time
from dataclasses import dataclass

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from penreg_core.errors import PenRegError
from penreg_core.ui.workspace import Workspace

MAX_WORKSPACES = 100
GRACE = 120.0  # seconds for which a workspace waits for its tab to come back
_KEEPER = """export default function ({ data, setTriggerValue }) {
    const known = sessionStorage.getItem("penreg");
    if (known && known !== data.key && !data.settled) setTriggerValue("known", known);
    else sessionStorage.setItem("penreg", data.key);
}"""


@dataclass
class _Visit:
    space: Workspace
    session: str
    left_at: float | None = None


_visits: dict[str, _Visit] = {}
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
            _visits[key] = _Visit(Workspace(), _session())
        st.session_state.update(visit=key, workspace=_visits[key].space)
    # Registered on each run, because the registry belongs to the running server.
    keeper = st.components.v2.component("visit_keeper", js=_KEEPER)
    with st.container(key="hidden keeper"):
        data = {"key": key, "settled": st.session_state.get("settled", False)}
        keeper(key="keeper", data=data, on_known_change=_resume)


def _resume() -> None:
    state = st.session_state
    state["settled"], known = True, state["keeper"]["known"]
    visit = _visits.get(known) if isinstance(known, str) else None
    for _ in range(20):  # the old connection may close a moment after the new one opens
        if visit is None or not _is_connected(visit.session):
            break
        time.sleep(0.05)
    else:
        return  # a copy of a tab that is still open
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


def forget() -> None:
    """Everything of this tab's, Streamlit's copies of its uploads included."""
    with _lock:
        _visits.pop(st.session_state["visit"]).space.clear()
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)
    st.session_state.clear()
    st.session_state["settled"] = True


def sweep(make_room: bool = False) -> list[str]:
    """Free the workspaces whose tabs have gone. Return their sessions."""
    now, ended = time.monotonic(), []
    with _lock:
        for key, visit in list(_visits.items()):
            visit.left_at = None if _is_connected(visit.session) else visit.left_at or now
            if visit.left_at is not None and (make_room or now - visit.left_at >= GRACE):
                _visits.pop(key).space.clear()
                ended.append(visit.session)
    return ended


def _session() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def _is_connected(session: str) -> bool:
    return runtime.exists() and bool(runtime.get_instance().is_active_session(session))

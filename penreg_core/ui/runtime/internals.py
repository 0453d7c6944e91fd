"""The parts of Streamlit that have no public route. A test fails if one of them moves."""

from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator as Container
from streamlit.runtime.scriptrunner import get_script_run_ctx

__all__ = ["Container", "close_session", "forget_uploads", "is_connected", "session_id"]


def session_id() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def is_connected(session: str) -> bool:
    return runtime.exists() and bool(runtime.get_instance().is_active_session(session))


def close_session(session: str) -> None:
    runtime.get_instance().close_session(session)


def forget_uploads() -> None:
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)

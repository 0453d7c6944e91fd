"""What wraps the Streamlit server, however it is started."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from starlette.middleware import Middleware

from penreg_core.ui.runtime.internals import close_session
from penreg_core.ui.runtime.privacy import StayLocal, keep_values_out_of_logs


def server_options() -> dict[str, Any]:
    keep_values_out_of_logs()
    return {
        "middleware": [Middleware(StayLocal)],
        "lifespan": _lifespan,
        "on_script_error": _on_script_error,
    }


def _on_script_error(error: Exception) -> bool:
    from penreg_core.ui.navigation import show_error

    return show_error(error)


@asynccontextmanager
async def _lifespan(app: object) -> AsyncIterator[None]:
    threading.Thread(target=_warm_up, daemon=True).start()
    sweeping = asyncio.create_task(_sweep())
    yield
    sweeping.cancel()


async def _sweep() -> None:
    while True:
        await asyncio.sleep(5)
        from penreg_core.ui.runtime import visits

        # Streamlit would keep a closed tab's uploads until another tab came or went.
        for session in visits.sweep():
            close_session(session)
        if any(gc.get_count()[1:]):  # something has run since the last time
            gc.collect()


def _warm_up() -> None:
    """Load or compile every kernel while the user is still reading the first page."""
    from penreg_core.analysis.warm_up import warm_up
    from penreg_core.solvers.threads import one_thread

    one_thread()  # for the life of the server
    warm_up()

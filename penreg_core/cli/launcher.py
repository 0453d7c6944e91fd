"""Start the dashboard, on this computer only."""

import signal
import socket
import sys
import threading
import time
import tomllib
import webbrowser

from penreg_core.errors import InputError
from penreg_core.locations import app_folder

LOOPBACK = "127.0.0.1"
_DEFAULT_PORTS = range(8501, 8601)


def launch(port: int | None, open_browser: bool) -> None:
    from streamlit.web import cli

    if port is not None and not 0 < port < 2**16:
        raise InputError(f"A port is a number from 1 to 65535; got {port}.")
    free = next(filter(_is_free, [port] if port else _DEFAULT_PORTS), None)
    if free is None:
        raise InputError(f"Port {port or _DEFAULT_PORTS[0]} is in use. Choose another with --port.")
    if open_browser:
        threading.Thread(target=_open_when_ready, args=(free,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # an orderly end stops the workers too
    print("Starting PenReg. Keep this window open; Ctrl+C stops it.", flush=True)
    cli.main(["run", str(app_folder() / "app.py"), f"--server.port={free}", *privacy_flags()])


def privacy_flags() -> list[str]:
    """The committed settings as flags, which win over environment variables and other files."""
    config = tomllib.loads((app_folder() / ".streamlit" / "config.toml").read_text("utf-8"))
    return [
        f"--{section}.{name}={str(each).lower()}"
        for section in ("server", "browser", "client", "logger")
        for name, value in config[section].items()
        for each in (value if isinstance(value, list) else [value])
    ]


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def _open_when_ready(port: int) -> None:
    for _ in range(600):
        try:
            socket.create_connection((LOOPBACK, port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
        else:
            webbrowser.open(f"http://{LOOPBACK}:{port}")
            return

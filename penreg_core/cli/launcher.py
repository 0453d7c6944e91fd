"""Start the dashboard, for this computer only unless it is told to serve others."""

import re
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


def launch(
    port: int | None, open_browser: bool, name: str | None = None, listen: str = LOOPBACK
) -> None:
    from streamlit.web import cli

    if port is not None and not 0 < port < 2**16:
        raise InputError(f"A port is a number from 1 to 65535; got {port}.")
    if listen != LOOPBACK and not name:
        raise InputError(
            "--listen opens PenReg to others, so it needs --serve with the server's name."
        )
    if name and not re.fullmatch(r"[\w.-]+", name):
        raise InputError(f"--serve takes a plain name, such as stats.example.org; got '{name}'.")
    free = next(
        (each for each in ([port] if port else _DEFAULT_PORTS) if _is_free(listen, each)), None
    )
    if free is None:
        raise InputError(
            f"Port {port or _DEFAULT_PORTS[0]} is in use, or {listen} is not this "
            f"computer's. Choose another with --port."
        )
    if open_browser and not name:
        threading.Thread(target=_open_when_ready, args=(free,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # an orderly end stops the workers too
    print("Starting PenReg. Keep this window open; Ctrl+C stops it.", flush=True)
    flags = [f"--server.port={free}", *privacy_flags()]
    if name:
        print(f"Serving as {name}. PenReg has no login or encryption of its own.", flush=True)
        # With its own name given, Streamlit does not ask the internet for its address.
        flags += [
            f"--server.address={listen}",
            f"--server.allowedHosts={name}",
            f"--browser.serverAddress={name}",
        ]
    cli.main(["run", str(app_folder() / "app.py"), *flags])


def privacy_flags() -> list[str]:
    """The committed settings as flags, which win over environment variables and other files."""
    config = tomllib.loads((app_folder() / ".streamlit" / "config.toml").read_text("utf-8"))
    return [
        f"--{section}.{name}={str(each).lower()}"
        for section in ("server", "browser", "client", "logger")
        for name, value in config[section].items()
        for each in (value if isinstance(value, list) else [value])
    ]


def _is_free(address: str, port: int) -> bool:
    try:
        socket.create_server((address, port)).close()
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

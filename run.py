"""Set PenReg up in .venv and open it. `python run.py test` runs the tests instead."""

import subprocess
import sys
import venv
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("PenReg needs Python 3.11 or later.")

root = Path(__file__).resolve().parent
home = root / ".venv"
python = str(home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
testing = sys.argv[1:2] == ["test"]
stamp = home / "installed"
wanted = (root / "pyproject.toml").read_bytes() + bytes(root) + b" for tests" * testing

try:
    if not stamp.exists() or not stamp.read_bytes().startswith(wanted):
        print("Installing PenReg. This happens once, and takes a few minutes.", file=sys.stderr)
        venv.create(home, with_pip=True, symlinks=sys.platform != "win32")
        install = [
            python,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-compile",
            "-e",
            ".[test]" if testing else ".",
        ]
        if subprocess.call(install, cwd=root, stdout=sys.stderr):
            sys.exit(
                "The installation failed. Check the internet connection, and run this again. "
                "If this Python is newer than 3.14, some libraries may not be ready for it."
            )
        stamp.write_bytes(wanted)
    if testing:
        sys.exit(subprocess.call([python, "-m", "pytest", *sys.argv[2:]], cwd=root))
    sys.exit(subprocess.call([python, "-m", "penreg_core", *sys.argv[1:]]))
except KeyboardInterrupt:
    sys.exit(130)

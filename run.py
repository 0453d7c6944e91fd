"""Set PenReg up in .venv and open it. `python run.py test` runs the tests instead.

Any Python 3 may start this file, so it keeps to old syntax. uv finds or fetches the Python
that .python-version names, and PenReg runs on that.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME, TOOLS = ROOT / ".venv", ROOT / ".uv"
VERSION = (ROOT / ".python-version").read_text().strip()


def program(environment: Path, name: str) -> str:
    return str(environment / ("Scripts" if sys.platform == "win32" else "bin") / name)


def succeeds(*command: str) -> bool:
    try:
        return subprocess.call(command, cwd=ROOT, stdout=sys.stderr) == 0
    except OSError:
        return False


def has_right_python() -> bool:
    check = f"import sys; sys.exit(not sys.version.startswith('{VERSION}.'))"
    return succeeds(program(HOME, "python"), "-IS", "-c", check)


def uv(*arguments: str) -> bool:
    return succeeds(program(TOOLS, "uv"), "--quiet", "--system-certs", *arguments)


def install(testing: bool) -> None:
    print("Installing PenReg. This happens once, and takes a minute or two.", file=sys.stderr)
    pip = (program(TOOLS, "python"), "-m", "pip", "install", "-qq", "--only-binary=:all:")
    if not (succeeds(sys.executable, "-m", "venv", "--clear", str(TOOLS)) and succeeds(*pip, "uv")):
        sys.exit(
            "The installer, uv, could not be set up. Check the internet connection and that this "
            "folder can be written to, and run this again."
        )
    if not (has_right_python() or uv("venv", "--clear", "--force", str(HOME))):
        sys.exit(
            f"PenReg needs Python {VERSION}, and it could be neither found nor fetched. Install "
            f"Python {VERSION} from python.org, beside any other, and run this again."
        )
    # odfpy, which the tests write spreadsheets with, has no wheel but is pure Python.
    wheels = ("--only-binary=:all:", "--no-binary=odfpy")
    if not uv("pip", "install", "-p", str(HOME), *wheels, "-e", ".[test]" if testing else "."):
        sys.exit("The installation failed. Check the internet connection, and run this again.")
    # If this fails, the first fit compiles what it needs.
    succeeds(program(HOME, "python"), "-m", "penreg_core.analysis.warm_up")


def main() -> int:
    testing, stamp = sys.argv[1:2] == ["test"], HOME / "installed"
    wanted = (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT) + b" for tests" * testing
    if not (stamp.exists() and stamp.read_bytes().startswith(wanted) and has_right_python()):
        install(testing)
        stamp.write_bytes(wanted)
    python = program(HOME, "python")
    if testing:
        return subprocess.call([python, "-m", "pytest", *sys.argv[2:]], cwd=ROOT)
    return subprocess.call([python, "-m", "penreg_core", *sys.argv[1:]])


try:
    sys.exit(main())
except KeyboardInterrupt:
    sys.exit(130)

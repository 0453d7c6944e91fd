"""Where the dashboard's own files are."""

from pathlib import Path


def app_folder() -> Path:
    """The folder of app.py, pages and data: inside the package once installed, else the clone."""
    package = Path(__file__).resolve().parent
    return package / "_app" if (package / "_app").is_dir() else package.parent

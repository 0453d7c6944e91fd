"""A simulation study's settings, as a file."""

from penreg_core.saved.files import FileFormat
from penreg_core.simulation.study import Study

STUDY_FILE = FileFormat[Study]("study", Study)

"""One browser tab's data, choices and results. Nothing here is shared between users."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from penreg_core.analysis.saved_model import SavedModel
from penreg_core.analysis.sources import Source, source_of
from penreg_core.errors import PenRegError
from penreg_core.tables import limits
from penreg_core.tables.changes import with_outcome
from penreg_core.tables.choices import PREDICTOR_ROLES, ColumnChoices, OutcomeKind, Role
from penreg_core.tables.design import Design, build_design
from penreg_core.tables.options import ReadOptions
from penreg_core.tables.questions import Question, Unanswered
from penreg_core.tables.table import Reading, sheets_in
from penreg_core.ui.jobs import Job

MAX_CELLS_HELD = 3 * limits.MAX_CELLS  # by all tabs together
_OWN_DATA = {"study", "paper"}  # jobs that outlive a change of data


@dataclass
class Upload:
    """The latest file offered. An unreadable one is kept, so that its reading can be changed."""

    name: str
    content: bytes
    options: ReadOptions = field(default_factory=ReadOptions)
    is_pending: bool = True
    reading: Reading | None = None
    error: str | None = None
    question: Question | None = None  # without whose answer it cannot be read
    sheets: tuple[str, ...] = ()
    source: Source | None = None
    # By column names, so that a look at another sheet or reading loses nothing.
    choices: dict[tuple[str, ...], ColumnChoices] = field(default_factory=dict)

    def read(self) -> None:
        """If the file cannot be read, its last good reading stays."""
        self.question = None
        try:
            self.source = source_of(self.content, self.name, self.options)
            self.reading, self.error = self.source.table.reading, None
            self.sheets = self.reading.sheets
        except PenRegError as error:
            self.error, self.sheets = str(error), sheets_in(self.content, self.name)
            self.question = error.questions[0] if isinstance(error, Unanswered) else None
        finally:
            self.is_pending = False


class Workspace:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self.clear()
        _all.add(self)

    def clear(self) -> None:
        while self.jobs:
            self.jobs.popitem()[1].cancel()
        self.settings: dict[str, Any] = {}  # widgets' values, for after a reload
        self.in_address: set[str] = set()
        self.upload: Upload | None = None
        self.source: Source | None = None
        self.choices: ColumnChoices | None = None
        self.earlier_roles: dict[str, Role] = {}  # for a predictor that is taken up again
        self._earlier_kinds: dict[str, OutcomeKind] = {}  # likewise for an outcome
        self.loads = 0  # how many tables were loaded
        self.revision = 0  # changes when the columns table has to forget its edits
        self.method = ""  # the one shown on the Fit page
        self.picked: tuple[object, int] | None = None  # a fit, and the λ chosen on its chart
        self.synthetic_on_view: bool | None = None  # set by a page that does not show the source
        self.other_files: dict[str, Upload] = {}  # by purpose
        self.opened: SavedModel | None = None
        self.opened_name = ""
        self.opening_error: str | None = None
        self._remembered: dict[str, tuple[object, Any]] = {}

    @property
    def shows_synthetic(self) -> bool:
        if self.synthetic_on_view is not None:
            return self.synthetic_on_view
        return bool(self.source and self.source.is_synthetic)

    def load(self, source: Source, choices: ColumnChoices | None = None) -> None:
        others = sum(each.source.cells for each in list(_all) if each.source and each is not self)
        if others + source.cells > MAX_CELLS_HELD:
            raise PenRegError(
                "Other tabs hold so much data that there is no room for these. Close some."
            )
        for name in self.jobs.keys() - _OWN_DATA:
            self.jobs.pop(name).cancel()
        self._remembered.clear()
        self.other_files.pop("external", None)
        self.loads += 1
        self.earlier_roles, self._earlier_kinds = {}, {}
        self.source, self.picked = source, None
        if self.upload and self.upload.source is not source:
            self.upload = None
        default = source.default_choices(source.outcomes[0]) if source.outcomes else None
        self.choose(choices or default)

    def key_for(self, widget: str) -> str:
        """For a widget whose value means nothing for another table or outcome."""
        return f"{widget} {self.loads} {self.choices and self.choices.outcome}"

    def finished(self, name: str, is_current: Callable[[Any], object]) -> Any:
        """A job's result, if it is done and its key is still wanted."""
        job = self.jobs.get(name)
        is_whole = job and job.done.is_set() and not (job.cancelled or job.error)
        return job.result if job and is_whole and is_current(job.key) else None

    def abandon(self, name: str) -> None:
        """Stop a job whose settings have changed. A finished one stays, for a change back."""
        if name in self.jobs and not self.jobs[name].done.is_set():
            self.jobs.pop(name).cancel()

    def choose(self, choices: ColumnChoices | None, redraw: bool = True) -> None:
        self.choices = choices
        self.revision += redraw
        if choices:
            self._earlier_kinds[choices.outcome] = choices.kind
            self.earlier_roles |= {
                name: role for name, role in choices.roles.items() if role in PREDICTOR_ROLES
            }

    def choose_outcome(self, outcome: str, is_time: bool = False) -> None:
        assert self.source is not None
        if self.choices is None:
            self.choose(self.source.default_choices(outcome))
            return
        earlier = self._earlier_kinds.get(outcome)
        self.choose(with_outcome(self.source.table, self.choices, outcome, earlier, is_time))

    def read_upload(self) -> None:
        """If the file cannot be read, the previous data stay loaded."""
        upload = self.upload
        assert upload is not None
        if upload.source and self.choices:
            upload.choices[tuple(upload.source.table.names)] = self.choices
        upload.read()
        if upload.source and not upload.error:
            self.load(upload.source, upload.choices.get(tuple(upload.source.table.names)))

    def design(self) -> Design:
        source, choices = self.source, self.choices
        assert source is not None and choices is not None
        design: Design = self.remember(
            "design", choices, lambda: build_design(source.table, choices)
        )
        return design

    def remember(self, name: str, key: object, compute: Any) -> Any:
        """The latest value of each name is kept, until its key or the data change."""
        if name not in self._remembered or self._remembered[name][0] != key:
            self._remembered[name] = (key, compute())
        return self._remembered[name][1]


_all: weakref.WeakSet[Workspace] = weakref.WeakSet()


def workspace() -> Workspace:
    current: Workspace = st.session_state["workspace"]
    return current

"""One browser tab's data, choices and results. Nothing here is shared between users."""

import weakref
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import streamlit as st

from penreg_core.analysis.plan import Plan
from penreg_core.analysis.settings import Settings
from penreg_core.analysis.sources import Source, source_of
from penreg_core.errors import PenRegError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.saved.model import SavedModel
from penreg_core.tables import limits
from penreg_core.tables.choices import PREDICTOR_ROLES, ColumnChoices, Role
from penreg_core.tables.design.build import Design, build_design
from penreg_core.tables.meaning.changes import with_outcome
from penreg_core.tables.questions import Question, Unanswered
from penreg_core.tables.reading.options import ReadOptions
from penreg_core.tables.table import Reading, sheets_in
from penreg_core.ui.runtime.jobs import Job
from penreg_core.ui.runtime.picks import Picks

MAX_CELLS_HELD = 3 * limits.MAX_CELLS  # by all tabs together
_OWN_DATA = {"study", "paper"}  # jobs that outlive a change of data
_MOST_REPLACED = 3
_serial = count(1)


@dataclass
class Upload:
    """The latest file offered. An unreadable one is kept, so that its reading can be changed."""

    name: str
    content: bytes
    options: ReadOptions = field(default_factory=ReadOptions)
    keeps_text: bool = False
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
            self.source = source_of(self.content, self.name, self.options, self.keeps_text)
            self.reading, self.error = self.source.table.reading, None
            self.sheets = self.reading.sheets
        except PenRegError as error:
            self.error, self.sheets = str(error), sheets_in(self.content, self.name)
            self.question = error.questions[0] if isinstance(error, Unanswered) else None
        finally:
            self.is_pending = False


class Replaced(NamedTuple):
    source: Source
    choices: ColumnChoices | None
    upload: Upload | None
    picks: Picks
    plan: Plan | None
    jobs: dict[str, Job]
    other_files: dict[str, Upload]
    settings: dict[str, Any]
    loads: int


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
        self.loads = 0  # a number of the loaded table's own
        self.revision = 0  # changes when the columns table has to forget its edits
        self.method = ""  # the one shown on the Fit page
        self.picks = Picks()
        self._plan: Plan | None = None
        self.replaced: list[Replaced] = []  # the latest last
        self.removals = 0  # an uploader forgets its file only under a new key
        self._loaded_from: Upload | None = None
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

    @property
    def cells(self) -> int:
        sources = [self.source, *(each.source for each in self.replaced)]
        return sum(each.cells for each in sources if each)

    @property
    def holds_work(self) -> bool:
        return bool(self.source or self.upload or self.opened or self.jobs)

    def load(self, source: Source, choices: ColumnChoices | None = None) -> None:
        """The work that this replaces is kept, so that it can be undone."""
        others = sum(each.cells for each in list(_all) if each is not self)
        if others + source.cells > MAX_CELLS_HELD:
            raise PenRegError(
                "Other tabs hold so much data that there is no room for these. Forget their data."
            )
        upload = self.upload if self.upload and self.upload.source is source else None
        self._put_aside(is_worth_keeping=upload is None or upload is not self._loaded_from)
        self.source, self.upload, self._loaded_from = source, upload, upload
        while self.replaced and others + self.cells > MAX_CELLS_HELD:
            del self.replaced[0]
        default = source.default_choices(source.outcomes[0]) if source.outcomes else None
        self.choose(choices or default)

    def undo_load(self) -> dict[str, Any]:
        """Back to the work that was last replaced. Returns its widgets' values."""
        earlier = self.replaced.pop()
        self._put_aside(is_worth_keeping=not self._is_untouched)
        self.source, self.choices, self.picks, self.loads = (
            earlier.source,
            earlier.choices,
            earlier.picks,
            earlier.loads,
        )
        self.upload = self._loaded_from = earlier.upload
        self._plan = earlier.plan
        self.jobs |= earlier.jobs
        self.other_files |= earlier.other_files
        self.revision += 1
        return {key: value for key, value in earlier.settings.items() if key not in self.in_address}

    @property
    def _is_untouched(self) -> bool:
        """An example as it was opened, or a file for which nothing was chosen."""
        source, choices = self.source, self.choices
        return not (source and choices) or (
            bool(source.outcomes)
            and self._loaded_from is None
            and choices == source.default_choices(source.outcomes[0])
            and not self.picks
        )

    def _put_aside(self, is_worth_keeping: bool) -> None:
        jobs = {name: self.jobs.pop(name) for name in self.jobs.keys() - _OWN_DATA}
        for job in jobs.values():
            job.cancel()
        external = self.other_files.pop("external", None)
        is_only_way_back = not self.replaced and (self.choices or self._loaded_from)
        if self.source and is_worth_keeping and (is_only_way_back or not self._is_untouched):
            finished = {name: job for name, job in jobs.items() if not job.cancelled}
            files = {"external": external} if external else {}
            kept = Replaced(
                self.source,
                self.choices,
                self._loaded_from,
                self.picks,
                self._plan,
                finished,
                files,
                dict(self.settings),
                self.loads,
            )
            self.replaced = [*self.replaced, kept][-_MOST_REPLACED:]
        self._remembered.clear()
        self.loads, self.picks, self._plan = next(_serial), Picks(), None
        self.earlier_roles, self._earlier_kinds = {}, {}

    def remove_file(self, purpose: str) -> None:
        self.other_files.pop(purpose, None)
        self.removals += 1

    def key_for(self, widget: str) -> str:
        """For a widget whose value means nothing for another table or outcome."""
        return f"{widget} {self.loads} {self.choices and self.choices.outcome}"

    @property
    def plan(self) -> Plan:
        """As the pages' controls last left it."""
        assert self._plan is not None
        return self._plan

    def use_settings(self, settings: Settings) -> None:
        """What was asked about one outcome is not asked of another."""
        assert self.source is not None
        if self._plan is None or self._plan.settings.columns.outcome != settings.columns.outcome:
            self._plan = Plan(settings, self.source.options)
        self.revise(settings=settings)

    def revise(self, **changes: Any) -> Plan:
        self._plan = replace(self.plan, **changes)
        return self._plan

    def finished(self, step: str, plan: Plan) -> Any:
        """The result of one of its steps, if that has been run to the end."""
        job = self.jobs.get(step)
        is_whole = job and job.done.is_set() and not (job.cancelled or job.error)
        return job.result if job and is_whole and job.key == plan.inputs(step) else None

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

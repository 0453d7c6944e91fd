"""The study in plain sentences, each with its control beside it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.sources import Source
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.outcomes.cox import TIES
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.report.text import meaning_sentences as sentences
from penreg_core.report.text.glossary import help_on
from penreg_core.tables.choices import DAYS_IN, PREDICTOR_ROLES, ColumnChoices
from penreg_core.tables.column import Column
from penreg_core.tables.meaning.changes import later_columns, with_later, with_patient_id
from penreg_core.tables.meaning.counts import could_be_count, could_be_exposure
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.outcome_values import MOST_OUTCOME_LEVELS, MOST_STRATA
from penreg_core.tables.meaning.roles import meaning_of
from penreg_core.tables.meaning.times import could_be_time, is_time
from penreg_core.ui.components.widgets import bound, literal
from penreg_core.ui.panels.columns_panel import predictor_picker
from penreg_core.ui.runtime.internals import Container
from penreg_core.ui.runtime.workspace import Workspace

_MOST_OFFERED = 300  # columns from each end of the table: lists of thousands slow the browser
_WIDTH = 200


def meaning_panel(space: Workspace, source: Source) -> None:
    choices = space.choices
    readings = choices and (choices.durations, choices.corrections, choices.answers)
    options = space.remember("outcomes", readings, lambda: source.outcome_options(choices))
    if not options:
        st.error("No column could be an outcome. Check how the file was read, above.")
    with st.container(border=True, key="study"):
        st.subheader("The study", help="Check each sentence. Its control is beside it.")
        study = choices and _Study(space, source, choices)
        first = (
            sentences.outcome_sentence(choices, study.meaning)
            if choices and study
            else "What should be predicted?"
        )
        with _line(first):
            current = choices and choices.outcome
            st.selectbox(
                "Outcome: what to predict",
                options if current in (None, *options) else [current, *options],
                placeholder="Choose a column",
                width=300,
                help=help_on("Outcome"),
                **bound(
                    "outcome", current, lambda name: space.choose_outcome(name) if name else None
                ),
            )
            if study:
                study.family()
        if study:
            study.draw()


def _line(sentence: str) -> Container:
    text, controls = st.columns([2, 3], vertical_alignment="center", gap="medium")
    text.markdown(literal(sentence))
    return controls.container(horizontal=True, vertical_alignment="bottom")


class _Study:
    def __init__(self, space: Workspace, source: Source, choices: ColumnChoices) -> None:
        self.space, self.source, self.table, self.choices = space, source, source.table, choices
        self.meaning = meaning_of(self.table, choices)
        self.kind = self.meaning.kind
        names = [
            name for name in self.table.with_durations(choices).names if name != choices.outcome
        ]
        self.offered = list(dict.fromkeys(names[:_MOST_OFFERED] + names[-_MOST_OFFERED:]))

    def draw(self) -> None:
        kind = OutcomeKind() if sentences.is_kind_open(self.meaning) else self.kind
        if kind.takes("event"):
            self._event()
        if kind.is_timed:
            self._time()
        if kind.takes("strata") or (kind.is_timed and kind.strata):
            with _line(sentences.strata_sentence(kind)):
                self._part(
                    "Strata",
                    "strata",
                    lambda column: column.has_at_most(MOST_STRATA) and not column.has_at_most(1),
                    help_on("Strata"),
                )
        if kind.takes("levels") and self._column(self.choices.outcome).has_at_most(
            MOST_OUTCOME_LEVELS
        ):
            self._levels()
        if kind.takes("exposure"):
            with _line(sentences.exposure_sentence(self.kind)):
                self._part(
                    "Exposure, if follow-up differs",
                    "exposure",
                    could_be_exposure,
                    help_on("Exposure"),
                )
        self._rows()
        self._later()
        with _line(sentences.centre_sentence(self.meaning)):
            self._pick(
                "Centre",
                self.meaning.centre,
                lambda column: _could_be_label(column) and not column.has_at_most(1),
                lambda name: self.space.choose(replace(self.choices, centre=name)),
                "The hospital or site. Its numbers are names, not measurements.",
            )
        with _line(sentences.predictors_sentence(self.meaning)):
            predictor_picker(self.space, self.source, self.choices)

    def family(self) -> None:
        def change(family: str) -> None:
            choices, outcome = self.choices, self._column(self.choices.outcome)
            times = [name for name in self.offered if is_time(self._column(name))]
            survival = replace(self.kind, family=family, status=outcome.name)
            if survival.is_timed and outcome.has_two_values and times:  # it is then the status
                self.space.choose(replace(choices, outcome=times[0], kind=survival))
            else:
                self.space.choose(
                    choices.with_kind(
                        family=family,
                        event=choices.kind.event
                        if survival.is_timed and self.kind.is_timed
                        else None,
                        levels=(),
                        at_least=None,
                    )
                )

        is_open = sentences.is_kind_open(self.meaning) or (
            self.kind.is_timed and not (self.kind.status or self.choices.kind.family)
        )
        st.selectbox(
            "Kind of outcome",
            list(FAMILIES),
            None if is_open else 0,
            format_func=lambda name: FAMILIES[name].words.label,
            help="Proposed from the column's values and name. Change it if it is wrong.",
            width=330,
            placeholder="To be settled",
            **bound("outcome family", None if is_open else self.kind.family, change),
        )

    def _column(self, name: str) -> Column:
        return column_of(self.table, self.choices, name)

    def _change(self, **changes: Any) -> None:
        """To change one part of the outcome is to confirm its kind."""
        # Which model a time gets still depends on any competing event.
        is_open = self.kind.is_timed and self.kind.status
        family = self.choices.kind.family if is_open else self.kind.family
        confirmed = {"family": family, "status": self.kind.status}
        self.space.choose(self.choices.with_kind(**confirmed | changes))

    def _pick(
        self,
        title: str,
        current: str | None,
        suits: Callable[[Column], bool],
        change: Callable[[str], None],
        about: str,
        placeholder: str = "None",
    ) -> None:
        names = [name for name in self.offered if suits(self._column(name))]
        st.selectbox(
            title,
            _with(names, [current]),
            None,
            placeholder=placeholder,
            help=about,
            width=_WIDTH,
            **bound(f"study {title}", current or None, lambda name: change(name or "")),
        )

    def _part(self, title: str, field: str, suits: Callable[[Column], bool], about: str) -> None:
        self._pick(
            title,
            getattr(self.kind, field),
            suits,
            lambda name: self._change(**{field: name}),
            about,
        )

    def _event(self) -> None:
        kind, is_timed = self.kind, self.kind.is_timed
        holder = self._column(kind.status if is_timed and kind.status else self.choices.outcome)
        with _line(sentences.event_sentence(self.table, self.choices, self.meaning)):
            if is_timed:
                self._pick(
                    "Did the event happen?",
                    kind.status,
                    lambda column: column.has_at_most(MOST_OUTCOME_LEVELS) or column.kind == "date",
                    lambda name: self._change(status=name, event=None, censored=(), competing=()),
                    help_on("Event"),
                    "Choose a column",
                )
            has_event_value = kind.status if is_timed else not kind.trials
            if (
                not is_timed
                and holder.kind == "number"
                and not (holder.has_two_values or kind.trials)
            ):
                st.text_input(
                    "The event is at least",
                    width=_WIDTH,
                    placeholder="A number",
                    help="Cuts a scale: this value or more is the event.",
                    **bound(
                        "at least",
                        kind.at_least or "",
                        lambda text: self._change(at_least=text.strip() or None, event=None),
                    ),
                )
            if (
                has_event_value
                and kind.at_least is None
                and holder.has_at_most(MOST_OUTCOME_LEVELS)
            ):
                self._event_values(list(holder.categories[1]))
            if not is_timed and could_be_count(holder) and not holder.has_two_values:
                about = "If the outcome counts events, the column with the number of patients."
                self._part("Or it is out of", "trials", could_be_count, about)
                if kind.trials:
                    st.checkbox(
                        "That counts non-events only",
                        **bound(
                            "non-events",
                            kind.counts_non_events,
                            lambda value: self._change(trials=kind.trials, counts_non_events=value),
                        ),
                    )

    def _event_values(self, levels: list[str]) -> None:
        kind = self.kind
        events = [level for level in levels if level in kind.events]
        common: dict[str, Any] = {"placeholder": "Choose a value", "help": help_on("Event")}
        if len(levels) <= 2:
            state = bound(
                "outcome event", next(iter(events), None), lambda level: self._change(event=level)
            )
            st.selectbox("The event is the value", levels, None, width=_WIDTH, **common, **state)
            return
        state = bound(
            "outcome events",
            events,
            lambda some: self._change(event=tuple(some) or None, competing=()),
        )
        st.multiselect(
            "The event is any of", levels, width=240, select_all=False, **common, **state
        )
        rest = [level for level in levels if level not in events]
        if kind.is_timed and events and not kind.competing_in:
            st.multiselect(
                "Competing events",
                rest,
                width=_WIDTH,
                placeholder="None",
                help=help_on("Competing event"),
                select_all=False,
                **bound(
                    "outcome competing",
                    [level for level in rest if level in kind.competing],
                    lambda some: self._change(event=tuple(events), competing=tuple(some)),
                ),
            )
        if kind.is_timed and kind.censored:
            st.multiselect(
                "Also censoring",
                rest,
                width=_WIDTH,
                placeholder="None",
                help="Values after which the event could still have come.",
                **bound(
                    "outcome censored",
                    [level for level in rest if level in kind.censored],
                    lambda some: self._change(censored=tuple(some), competing=()),
                ),
            )

    def _levels(self) -> None:
        kind, levels = self.kind, list(self._column(self.choices.outcome).categories[1])
        with _line(sentences.levels_sentence(kind)):
            if kind.takes("reference"):
                state = bound(
                    "reference class", kind.reference, lambda x: self._change(reference=x)
                )
                st.selectbox("Reference class", levels, width=_WIDTH, **state)
                return
            st.multiselect(
                "Grades, from lowest to highest",
                levels,
                placeholder="Choose the lowest first",
                help="To change the order, remove some and add them again.",
                wrap=True,
                select_all=False,
                **bound(
                    "grades",
                    [level for level in kind.levels if level in levels],
                    lambda some: self._change(levels=tuple(some)),
                ),
            )

    def _time(self) -> None:
        with _line(sentences.time_sentence(self.table, self.choices, self.meaning)):
            self._pick(
                "Time",
                self.choices.outcome,
                could_be_time,
                lambda name: self.space.choose_outcome(name, is_time=True) if name else None,
                "The time to the event, or to the end of follow-up.",
            )
            st.selectbox(
                "Unit",
                list(DAYS_IN),
                None,
                placeholder="Not stated",
                help="It labels the results, and changes no number.",
                disabled=bool(self._column(self.choices.outcome).unit),
                width=150,
                **bound(
                    "outcome unit",
                    self.kind.unit if self.kind.unit in DAYS_IN else None,
                    lambda unit: self._change(unit=unit),
                ),
            )
            with st.popover("More"):
                self._part(
                    "Time, where that is empty",
                    "other_time",
                    could_be_time,
                    "Such as the days to the last visit.",
                )
                self._part(
                    "Time of entry",
                    "start",
                    could_be_time,
                    "If patients come under observation after time zero.",
                )
                st.selectbox(
                    "Tied times",
                    list(TIES),
                    format_func=TIES.__getitem__,
                    help=help_on("Tied times"),
                    **bound("outcome ties", self.kind.ties, lambda ties: self._change(ties=ties)),
                )

    def _rows(self) -> None:
        assigned, choose = self.meaning.assigned, self.space.choose
        with _line(sentences.row_sentence(self.table, self.choices, self.meaning)):
            self._pick(
                "Patient ID, if it repeats",
                next((name for name, each in assigned.items() if each.role == "id"), None),
                lambda column: _could_be_label(column) and not column.has_at_most(2),
                lambda name: choose(with_patient_id(self.table, self.choices, name)),
                "A patient's rows then stay together in every fold and resample.",
            )
            self._pick(
                "Patients in a row",
                self.choices.count,
                lambda column: could_be_count(column) and not column.has_two_values,
                lambda name: choose(replace(self.choices, count=name)),
                "In a table of counts, the column that says how many patients a row stands for.",
                "One",
            )

    def _later(self) -> None:
        assigned, outcomes = self.meaning.assigned, self.source.outcomes
        later = [name for name in later_columns(self.table, self.choices) if name not in outcomes]
        in_use = [
            name
            for name in self.offered
            if name in assigned and assigned[name].role in PREDICTOR_ROLES
        ]
        with _line(sentences.later_sentence(self.meaning)):
            st.multiselect(
                "Known only later",
                _with(in_use, later),
                placeholder="None",
                help="Whatever is measured after the prediction would be made flatters the model.",
                wrap=True,
                select_all=False,
                **bound(
                    "later",
                    later,
                    lambda names: self.space.choose(with_later(self.table, self.choices, names)),
                ),
            )


def _could_be_label(column: Column) -> bool:
    return column.kind == "text" or column.is_whole


def _with(names: list[str], chosen: Iterable[str | None]) -> list[str]:
    return names + [name for name in chosen if name and name not in names]

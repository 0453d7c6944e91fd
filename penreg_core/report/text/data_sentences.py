"""What happened to the rows and columns, and what collinearity was found."""

import numpy as np

from penreg_core.evaluation.collinearity import (
    HIGH_VIF,
    MODERATE,
    MOST_SEARCHED,
    SEVERE,
    Collinearity,
    Decomposition,
)
from penreg_core.outcomes.family import INTERCEPT
from penreg_core.report.text.meaning_sentences import correction_sentences
from penreg_core.report.text.wording import capitalised, listed, number
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import Design
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.roles import assign_roles, questions_for
from penreg_core.tables.questions import Question, count_of
from penreg_core.tables.table import Table, list_rows


def answer_note(question: Question) -> str:
    return f"{question.text} Answer: {question.choices[question.answer or '']}."


def answer_notes(table: Table, choices: ColumnChoices) -> list[str]:
    answered = [each for each in questions_for(table, choices) if each.answer]
    return [*correction_sentences(choices), *map(answer_note, answered)]


def reading_notes(table: Table, choices: ColumnChoices) -> list[str]:
    """Each liberty taken in reading a column that is in use."""
    in_use = [each for each in assign_roles(table, choices).values() if each.role != "out"]
    remarks = [(choices.outcome, note) for note in column_of(table, choices, choices.outcome).notes]
    for column, role, reason in in_use:
        hints = [f"a number with {reason}"] if role == "number" and reason else []
        remarks += [(column.name, note) for note in (*column.notes, *hints)]
    notes = [f"'{name}': {note}." for name, note in remarks]
    return notes if len(notes) <= 30 else [*notes[:30], f"{len(notes) - 30:,} more such notes."]


def constraint_texts(design: Design) -> list[str]:
    bounds = [
        f"{name} {sign} {edge:g}"
        for name, edges in design.bounds.items()
        for sign, edge in zip("≥≤", edges, strict=True)
        if edge is not None
    ]
    return [*bounds, *map(str, design.constraints)]


def rows_in_use(design: Design) -> str:
    tally = f", which stand for {design.n_rows:,} patients" if design.count_column else ""
    return f"{design.rows_used:,} of {design.rows_read:,} rows{tally}"


def outcome_sentences(design: Design) -> list[str]:
    """Which model the outcome gets and what its event is; nothing for a plain number."""
    total = f"{design.n_rows:,} {'patients' if design.count_column else 'rows'}"
    tally = f"{design.n_events or 0:,} of {total}"
    headline = design.family.headline(design.outcome, design.kind, tally)
    return [headline, *few_events(design)] if headline else []


def few_events(design: Design) -> list[str]:
    if not design.family.scarce(design.y) or not (design.family.is_risk or design.kind.is_timed):
        return []
    events, fewer = design.n_events, design.family.effective_rows(design.y)
    counted = (
        "effective patients" if events is None else "events" if fewer == events else "non-events"
    )
    return (
        [
            f"There are only {number(fewer / len(design.terms), 2)} {counted} for each term, so "
            "expect the chosen terms and λ to change from one sample to another."
        ]
        if fewer < 10 * len(design.terms)
        else []
    )


def redone(design: Design, is_tuned: bool) -> str:
    """The steps that resampling repeats, of those that this analysis has."""
    steps = (["filling in gaps"] if design.recipe.incomplete else []) + ["scaling"]
    steps += (["tuning"] if is_tuned else []) + ["fitting"]
    return f"{capitalised(listed(steps))} were redone"


def row_flow(design: Design) -> list[str]:
    """Why rows were left out, and which."""
    return [
        f"{count_of(rows.size, 'row')} left out because {why} ({list_rows(rows)})."
        for why, rows in design.rows_left_out.items()
    ]


def column_flow(design: Design) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in design.columns_left_out.items():
        by_reason.setdefault(reason, []).append(f"'{name}'")
    return [
        f"Columns left out ({reason}): {listed(names, 12)}." for reason, names in by_reason.items()
    ]


def missing_sentence(design: Design) -> str:
    if not design.missing:
        return "No predictor has missing values."
    incomplete = int(np.logical_or.reduce(list(design.missing.values())).sum())
    counts = sorted(((int(gap.sum()), name) for name, gap in design.missing.items()), reverse=True)
    start = (
        f"A predictor is missing in {count_of(incomplete, 'row')} with a known outcome: "
        f"{listed([f'{name} in {count:,}' for count, name in counts], 4)}"
    )
    if not design.recipe.incomplete:
        return f"{start}; those rows are left out."
    if design.recipe.imputations > 1:
        return f"{start}; each training fold is imputed {design.recipe.imputations} times."
    return f"{start}; the gaps are filled in with the average of each training fold."


def condition_sentence(result: Collinearity, scaled: Decomposition) -> str:
    indices = scaled.indices
    largest = f"The largest condition index is {number(indices[-1])}"
    if result.is_wide:
        return f"{largest}, among the {indices.size:,} directions that these rows can show."
    if indices[-1] < MODERATE:
        assert result.vif is not None
        if inflated := int((result.vif > HIGH_VIF).sum()):
            return (
                f"{largest}, under {MODERATE:.0f}; but the VIF is over {HIGH_VIF:.0f} for "
                f"{count_of(inflated, 'term')}."
            )
        return f"{largest}, under {MODERATE:.0f}: no near-dependence to worry about."
    severe = int((indices >= SEVERE).sum())
    moderate = int((indices >= MODERATE).sum()) - severe
    parts = [f"{severe:,} severe (over {SEVERE:.0f})"] if severe else []
    parts += [f"{moderate:,} moderate ({MODERATE:.0f} to {SEVERE:.0f})"] if moderate else []
    return f"{largest}; high indices found: {listed(parts)}."


def paper_sentence(scaled: Decomposition) -> str:
    return (
        f"Divided by the smallest singular value, {(scaled.paper_indices >= MODERATE).sum():,} of "
        f"{scaled.indices.size:,} indices reach {MODERATE:.0f}; only the largest, "
        f"{number(scaled.indices[-1])}, means the same as Belsley's, so do not count the others. "
        "The dependences, and the proportions, go by Belsley's indices."
    )


def dependence_sentences(result: Collinearity, scaled: Decomposition) -> list[str]:
    sentences = []
    if result.is_wide:
        sentences.append(
            f"With {len(result.names):,} terms and {result.n_rows:,} rows, each term is an exact "
            "blend of others. Least squares has no single answer, and variance proportions and "
            "VIFs do not exist. A penalty is what makes a fit possible."
        )
    sentences += [
        f"Exact dependence: {listed(group, 10)} determine one another, so the data cannot say how "
        "their effect is shared."
        for group in result.exact[:10]
    ]
    if result.set_aside:
        sentences.append(f"The indices are computed without {listed(result.set_aside)}.")
    near = result.near_dependences(scaled)
    for index, members, vif in near[:10]:
        terms = [name for name in members if name != INTERCEPT]
        grade = "Severe" if index >= SEVERE else "Moderate"
        grade += (
            f" (Belsley's index {number(index)}, VIF{' up to' if len(terms) > 1 else ''} "
            f"{number(vif)})"
        )
        if len(terms) == 1 and vif > HIGH_VIF:
            finding = (
                f"{terms[0]} is nearly a blend of many other terms, so its coefficient is unstable"
            )
        elif len(terms) == 1:
            finding = (
                f"{terms[0]} varies little beside its average, so it is hard to tell from the "
                "intercept. That does not unsettle the slopes, and centring removes it"
            )
        else:
            subjects = listed(
                [*terms, *(["the intercept"] if len(terms) < len(members) else [])], 12
            )
            finding = f"{subjects} move together, so their separate coefficients are unstable"
        sentences.append(f"{grade}: {finding}.")
    if more := max(len(near) - 10, 0) + max(len(result.exact) - 10, 0):
        sentences.append(f"{more:,} more are not listed.")
    return sentences


def proportions_sentence(scaled: Decomposition) -> str:
    assert scaled.proportions is not None
    # Indices within a factor of three compete for the same variance, and are read together.
    is_near = scaled.indices >= max(scaled.indices[-1] / 3, min(scaled.indices[-1], MODERATE))
    heavy = [scaled.names[j] for j in np.flatnonzero(scaled.proportions[is_near].sum(axis=0) > 0.5)]
    low, high = (number(each) for each in scaled.indices[is_near][[0, -1]])
    index = (
        f"the {is_near.sum():,} largest indices together ({low} to {high})"
        if is_near.sum() > 1
        else f"the largest index ({high})"
    )
    if not heavy:
        return f"No coefficient has over half its variance at {index}."
    return f"For {listed(heavy)}, over half the variance comes from {index}."


def vif_sentence(result: Collinearity) -> str:
    assert result.vif is not None
    worst = int(np.argmax(result.vif))
    name, vif = result.names[worst], result.vif[worst]
    if np.isinf(vif):
        exact = [result.names[j] for j in np.flatnonzero(np.isinf(result.vif))]
        return f"The VIF is infinite for {listed(exact)}, which other terms determine exactly."
    return (
        f"The largest VIF is {number(vif)}, for {name}: the other terms make its standard error "
        f"{number(vif**0.5)} times as large, and {(result.vif > HIGH_VIF).sum():,} of "
        f"{count_of(result.vif.size, 'term')} exceed the usual limit of {HIGH_VIF:.0f}."
    )


def correlation_sentence(result: Collinearity) -> str:
    names, total = result.map_names, len(result.names)
    if len(names) < 2:
        return "With one term there is no correlation to show."
    size = np.abs(np.triu(result.correlation, 1))
    first, second = np.unravel_index(np.argmax(size), size.shape) if size.any() else (0, 1)
    searched = (
        f"the first {MOST_SEARCHED:,} of {total:,}" if total > MOST_SEARCHED else f"{total:,}"
    )
    scope = (
        f"; shown are the {len(names)} most correlated of {searched} terms"
        if total > len(names)
        else ""
    )
    value = number(result.correlation[first, second])
    return (
        f"The strongest correlation is {value}, between {names[first]} and {names[second]}{scope}."
    )

"""A bootstrap of several methods, as tables and sentences."""

import numpy as np
import pandas as pd

from penreg_core.analysis.fits import LEADING
from penreg_core.analysis.resampling import Resampled
from penreg_core.report.text.data_sentences import missing_sentence, outcome_sentences, redone
from penreg_core.report.text.wording import capitalised, in_sentence, label, listed, number
from penreg_core.resampling.bootstrap import percentile_interval
from penreg_core.resampling.comparison import MEAN
from penreg_core.resampling.cross_validation import Rule

HOW_TO_READ = (
    "The SD is that of the bootstrap estimates. It is not divided by the square root of their "
    "number, which would shrink it towards zero with no new data.",
    "Penalised estimates are biased towards zero, so the intervals show how stable an estimate "
    "is; they are not tests of an effect.",
)
_MOST_SHOWN = 60


def _scale(result: Resampled) -> str:
    fits = result.fits
    return (
        fits.design.outcome
        if fits.family.is_linear
        else f"{fits.family.words.scale} of "
        + fits.family.affected(fits.design.outcome, fits.design.kind).rstrip(",")
    )


def meaning(result: Resampled) -> str:
    """The kind of a further outcome is proposed from its values, so it has to be said."""
    model = outcome_sentences(result.fits.design) or ["Linear regression."]
    return " ".join(
        [*model, f"A coefficient is the change in {_scale(result)} for one unit of its term."]
    )


def coefficient_frame(result: Resampled, rule: Rule) -> pd.DataFrame:
    """One row for each method and term, in original units."""
    fits, parts = result.fits, []
    for k, name in enumerate(fits.by_name):
        if not (model := fits.model(name, rule)).has_own_terms:
            draws = result.bootstrap.coef[:, k]
            low, high = percentile_interval(draws)
            names = [*fits.family.intercept_names(fits.design.y), *model.names]
            columns = {
                "Outcome": fits.design.outcome,
                "Scale": _scale(result),
                "Method": label(name),
                "Term": names,
                "Estimate": np.append(model.intercept, model.coef)[-len(names) :],
                "Bootstrap mean": draws.mean(axis=0),
                "Bootstrap SD": draws.std(axis=0, ddof=1),
                "95% from": low,
                "95% to": high,
                "Kept, %": 100 * np.mean(draws != 0, axis=0),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts) if parts else pd.DataFrame()


def side_by_side(coefficients: pd.DataFrame, with_intervals: bool) -> pd.DataFrame:
    """As the paper lays it out: a row for each term, a column for each method."""
    steadiest = coefficients.groupby("Term", sort=False)["Kept, %"].mean()
    shown = coefficients[coefficients["Term"].isin(steadiest.nlargest(_MOST_SHOWN).index)]
    spread = (
        shown["95% from"].map(number) + " to " + shown["95% to"].map(number)
        if with_intervals
        else shown["Bootstrap SD"].map(lambda sd: number(sd, 2))
    )
    cells = shown.assign(Cell=shown["Estimate"].map(number) + " (" + spread + ")")
    wide = cells.pivot_table("Cell", "Term", "Method", "first", sort=False)
    return wide.rename_axis(columns=None).reset_index()


def error_frame(result: Resampled) -> pd.DataFrame:
    names, errors = [*result.fits.by_name, MEAN], result.bootstrap.errors
    low, high = percentile_interval(errors)
    frame = pd.DataFrame(
        {
            "Outcome": result.fits.design.outcome,
            "Method": map(label, names),
            f"Out-of-bag {result.fits.family.words.error.short}": errors.mean(axis=0),
            "Bootstrap SD": errors.std(axis=0, ddof=1),
            "95% from": low,
            "95% to": high,
        }
    )
    if LEADING in names:
        gaps = errors - errors[:, [names.index(LEADING)]]
        gaps[:, names.index(LEADING)] = np.nan
        frame["Minus Huber"] = gaps.mean(axis=0)
        frame["Its 95% from"], frame["Its 95% to"] = percentile_interval(gaps)
    return frame


def error_sentence(result: Resampled) -> str:
    names, errors = [*result.fits.by_name, MEAN], result.bootstrap.errors
    best = int(np.argmin(errors.mean(axis=0)))
    low, _ = percentile_interval(errors - errors[:, [best]])
    level = [name for k, name in enumerate(names) if k != best and low[k] <= 1e-9 * errors.mean()]
    sentence = capitalised(
        f"{in_sentence(names[best])} has the lowest out-of-bag error, "
        f"{number(errors[:, best].mean(), 4)}"
    )
    if result.bootstrap.replicates < 20:
        return f"{sentence}; these are too few resamples to compare the methods."
    if not level:
        return f"{sentence}, and is ahead of each other method in nearly every resample."
    rivals = listed([in_sentence(name) for name in level], 12, "or")
    return f"{sentence}, but is not consistently ahead of {rivals}."


def method_sentences(result: Resampled) -> list[str]:
    drawn, design = result.bootstrap, result.fits.design
    is_tuned = any(cv.has_choice for cv in result.fits.by_name.values())
    sentences = [
        f"{drawn.replicates:,} resamples of the {design.n_patients:,} patients. "
        f"{redone(design, is_tuned)} in each, and the patients that it left out were scored.",
        missing_sentence(design),
    ]
    if drawn.failures:
        sentences.append(
            f"{len(drawn.failures):,} more could not be fitted and are left out. "
            f"{drawn.failures[0]}"
        )
    return sentences

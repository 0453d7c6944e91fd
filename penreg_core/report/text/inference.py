"""Tests, as tables and sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from penreg_core.analysis.inference import PlainModel, SplitTests
from penreg_core.common import Floats
from penreg_core.inference.screening import ADJUSTMENTS, Screening, adjusted
from penreg_core.inference.selective import Selective
from penreg_core.inference.splitting import SPLITS
from penreg_core.report.tables.frames import ratios_of
from penreg_core.report.text.wording import capitalised, in_sentence, listed, number
from penreg_core.tables.design.build import Design
from penreg_core.tables.questions import count_of

LEVEL = 0.05
NO_EVIDENCE = "No evidence of an effect is not evidence of no effect."
REFIT_WARNING = (
    "Refitted estimates have no p-values here: ordinary ones ignore that the same data chose the "
    "terms, and on pure noise about half of them can fall below 0.05."
)


def cautions(found: object) -> list[str]:
    """What a reader must be told with a test's results, on the page and in the report."""
    match found:
        case Screening():
            return [
                "No predictor is adjusted for the others here, so an association may be owed to "
                "one of them."
            ]
        case PlainModel():
            return [
                "These tests hold only if the predictors were chosen without a look at the outcome."
            ]
        case Selective(is_strength_given=True):
            return [
                "If this λ came from cross-validation, or from trying several, the tests are "
                "not valid.",
                REFIT_WARNING,
            ]
    return [REFIT_WARNING]


def term_names(design: Design) -> list[str]:
    return list(design.family.term_names(tuple(term.name for term in design.terms)))


def _effects(design: Design, estimate: Floats, low: Floats, high: Floats) -> dict[str, Floats]:
    ratio = capitalised(design.family.words.ratio)
    shown = ratios_of if ratio else np.asarray
    return {ratio or "Coefficient": shown(estimate), "95% from": shown(low), "95% to": shown(high)}


def _passing(names: Sequence[str], p: Floats) -> list[str]:
    return [names[j] for j in np.argsort(p) if p[j] < LEVEL]


def screening_frame(design: Design, found: Screening) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "Term": term_names(design)[: found.p.size],
            "Rows": found.n_rows.astype(int),
            **_effects(
                design, found.estimate, found.estimate - found.margin, found.estimate + found.margin
            ),
            "p": found.p,
            **{f"p, {label}": adjusted(found.p, name) for name, label in ADJUSTMENTS.items()},
        }
    )
    return frame.sort_values("p", kind="stable")


def screening_verdict(design: Design, found: Screening) -> str:
    count = int(np.sum(~np.isnan(found.p)))
    raw, holm, bh = (
        _passing(term_names(design), p)
        for p in (found.p, adjusted(found.p, "holm"), adjusted(found.p, "bh"))
    )
    named = f": {listed(holm, 8)}" if holm else ""
    return (
        f"p is below {LEVEL} for {len(raw):,} of {count_of(count, 'term')}, where chance alone "
        f"would give about {number(LEVEL * count, 2)}. Benjamini–Hochberg's adjustment keeps "
        f"{len(bh):,}, and Holm's keeps {len(holm):,}{named}."
    )


def screening_method(design: Design, found: Screening) -> str:
    family = design.family
    test = "t tests" if family.is_linear and not found.is_robust else "score tests"
    allowance = (
        ", allowing for extra variation in the counts" if family.may_be_overdispersed else ""
    )
    if found.is_robust:
        allowance = ", with sandwich variances" + (
            " by patient" if design.patients is not None else ""
        )
    return (
        f"Each predictor was tested by itself on the rows where it is known, a category's levels "
        f"against its reference, by two-sided {test}{allowance}."
    )


def plain_frame(design: Design, plain: PlainModel) -> pd.DataFrame:
    table = plain.table
    frame = pd.DataFrame(
        {
            "Term": [*design.family.intercept_names(design.y), *term_names(design)],
            **_effects(
                design, table.estimate, table.estimate - table.margin, table.estimate + table.margin
            ),
            "SE" if design.family.is_linear else "SE of its log": table.se,
            "p": table.p,
        }
    )
    if table.missing_share is not None:
        frame["Variance due to gaps, %"] = (100 * table.missing_share).round(1)
    return frame


def plain_verdict(design: Design, plain: PlainModel) -> str:
    names = term_names(design)
    p = plain.table.p[-len(names) :]
    raw, holm = _passing(names, p), _passing(names, adjusted(p, "holm"))
    if not raw:
        return f"With the others held fixed, no term has p < {LEVEL}. {NO_EVIDENCE}"
    return (
        f"With the others held fixed, p < {LEVEL} for {listed(raw, 8)}. After Holm's "
        f"adjustment for "
        f"{count_of(len(names), 'test')}, {len(holm):,} of those "
        f"remain{'s' if len(holm) == 1 else ''}."
    )


def plain_method(plain: PlainModel) -> str:
    sentence = "The unpenalised model with every term was tested by two-sided Wald tests"
    if plain.imputations > 1:
        sentence += f", pooled by Rubin's rules over {plain.imputations} imputations of the gaps"
    if plain.table.widening > 1:
        sentence += (
            f". The counts vary {number(plain.table.dispersion)} times as much as Poisson's law "
            "allows, so the standard errors are widened as in a quasi-Poisson model"
        )
    return f"{sentence}."


def selective_frame(design: Design, found: Selective) -> pd.DataFrame:
    names, (low, high) = term_names(design), found.interval / found.column_sd
    columns = {
        "Term": [names[j] for j in found.terms],
        "Lasso": found.lasso / found.column_sd,
        "Refitted": found.estimate / found.column_sd,
        "95% from": low,
        "95% to": high,
        "Selective p": found.p,
    }
    return pd.DataFrame(columns).sort_values("Selective p", kind="stable")


def selective_verdict(design: Design, found: Selective) -> str:
    if not found.terms.size:
        return f"The lasso selects no term at this λ, so there is nothing to test. {NO_EVIDENCE}"
    passing = _passing([term_names(design)[j] for j in found.terms], found.p)
    start = f"The lasso selects {count_of(found.terms.size, 'term')}. Allowing for that selection, "
    if not passing:
        return f"{start}none has p < {LEVEL}. {NO_EVIDENCE}"
    return f"{start}p < {LEVEL} for {listed(passing, 8)}."


def selective_method(design: Design, found: Selective) -> str:
    origin = "as given" if found.is_strength_given else "the level that pure noise would just reach"
    source = "as given" if found.noise.source == "given" else f"estimated by {found.noise.source}"
    filled = " Gaps were filled in with averages." if design.recipe.incomplete else ""
    return (
        f"Selective inference (Lee, Sun, Sun and Taylor 2016) for the lasso at λ = "
        f"{number(found.strength)}, {origin}, with a noise SD of {number(found.noise.sd)}, "
        f"{source}. Each test is of a coefficient in the model of the selected terms alone, and "
        f"assumes normal noise of constant variance.{filled}"
    )


def splitting_frame(design: Design, tests: SplitTests) -> pd.DataFrame:
    frame = pd.DataFrame(
        {"Term": term_names(design), "Selected in, %": 100 * tests.splitting.selected}
    )
    if not tests.model.has_own_terms:
        frame[f"{tests.model.penalty.label} coefficient"] = tests.model.coef
    if tests.refit is not None:
        frame["Refitted"] = np.where(tests.model.coef != 0, tests.refit, np.nan)
    frame["Adjusted p"] = tests.splitting.p
    return frame.sort_values(["Adjusted p", "Selected in, %"], ascending=[True, False])


def splitting_verdict(design: Design, tests: SplitTests) -> str:
    if passing := _passing(term_names(design), tests.splitting.p):
        return (
            f"Allowing for selection and for every term tried, p < {LEVEL} for "
            f"{listed(passing, 8)}."
        )
    return f"Allowing for selection and for every term tried, none has p < {LEVEL}. {NO_EVIDENCE}"


def splitting_method(tests: SplitTests) -> str:
    lost = tests.splitting.untestable
    return (
        f"The patients were split in half {SPLITS} times. One half tuned the "
        f"{in_sentence(tests.model.penalty.name)} and selected terms, and the other tested them "
        "without a penalty. The p-values were combined as by Meinshausen, Meier and Bühlmann "
        "(2009), which limits the chance of any false finding."
        + (
            f" {count_of(lost, 'split')} could not be tested, and count as finding nothing."
            if lost
            else ""
        )
    )

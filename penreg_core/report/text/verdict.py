"""What a comparison shows, in words that claim no more than its intervals do."""

from collections.abc import Sequence

import numpy as np

from penreg_core.analysis.fits import Model
from penreg_core.outcomes.catalogue import MEASURES
from penreg_core.penalties.catalogue import kind_of
from penreg_core.report.text.wording import (
    capitalised,
    in_sentence,
    listed,
    number,
    percent,
    within_sentence,
)
from penreg_core.resampling.comparison import CONFIDENCE, MEAN, Comparison

SEPARATED = (
    "No method can be called better: the predictors separate the outcome, so each error falls for "
    "as long as λ does, and the order only shows where each method's grid ends."
)


def verdict(comparison: Comparison) -> str:
    """One sentence."""
    best, runner_up, *_ = comparison.methods
    if comparison.is_separated:
        return SEPARATED
    if comparison.winner == MEAN:
        return "The mean alone predicts clearly better than every method tried."
    if comparison.winner:
        gain = 1 - comparison.error(best) / comparison.error(runner_up)
        # A partial likelihood has no natural zero, so a share of it would mean nothing.
        margin = (
            percent(gain)
            if comparison.family.has_natural_zero
            else number(comparison.error(runner_up) - comparison.error(best))
        )
        return capitalised(
            f"{in_sentence(best)} predicts clearly better than every other method, with an error "
            f"{margin} lower than the next best, {in_sentence(runner_up)}."
        )
    if not comparison.better_than_mean:
        return "No clear difference: no method was shown to predict better than the mean alone."

    reference, own = comparison.reference, in_sentence(comparison.reference)
    others = [name for name in comparison.methods if name != reference]
    ahead = [name for name in others if comparison.beats(name, reference)]
    behind = [name for name in others if comparison.beats(reference, name)]
    level = [name for name in others if name not in ahead + behind]
    clauses = []
    if ahead:
        clauses.append(f"{own} predicts clearly worse than {_names(ahead)}")
    if level:
        clauses.append(f"no clear difference between {own} and {_names(level, 'or')}")
    if behind:
        # Say so of all that did, lest beating the mean read as its own merit.
        winners = comparison.better_than_mean
        if behind != [MEAN] or winners == [reference]:
            clauses.append(f"{own} predicts clearly better than {_names(behind)}")
        elif level and set(level) <= set(winners):
            clauses.append("each of them beats the mean alone")
        else:
            clauses.append(f"{_names(winners)} clearly beat the mean alone")
    if MEAN not in behind:
        winners = comparison.better_than_mean
        clauses.append(
            f"only {_names(winners)} clearly beat{'s' if len(winners) == 1 else ''} the mean alone"
        )
    return capitalised("; ".join(clauses)) + "."


def errors_sentence(comparison: Comparison, outcome: str) -> str:
    best = next(name for name in comparison.methods if name != MEAN)
    if not comparison.family.is_linear:
        scores = [
            f"{within_sentence(MEASURES[name].label)} {value:.3f}"
            for name, value in comparison.scores[best].items()
        ]
        return capitalised(
            f"{in_sentence(best)} has the lowest deviance, {number(comparison.error(best), 4)}"
            + (f" ({listed(scores)})" if scores else "")
            + (
                f"; the mean alone, which gives everyone the same risk, has "
                f"{number(comparison.error(MEAN), 4)}."
            )
        )
    return (
        f"The method with the lowest error, {in_sentence(best)}, typically misses a new patient's "
        f"{outcome} by {number(comparison.error(best) ** 0.5)}; guessing the mean misses by "
        f"{number(comparison.error(MEAN) ** 0.5)}."
    )


def differences_sentence(comparison: Comparison) -> str:
    reference, own = comparison.reference, in_sentence(comparison.reference)
    others = [name for name in comparison.methods if name not in (reference, MEAN)]
    clear = [name for name in others if comparison.difference(name, reference).is_clear]
    if comparison.is_separated:
        return "Under separation these differences say nothing about the methods."
    if not clear:
        return f"Every interval includes zero, so these data cannot tell {own} from any of these."
    return f"The interval excludes zero for {_names(clear)}" + (
        "." if clear == others else f"; the others cannot be told from {own} on these data."
    )


def against_mean_sentence(comparison: Comparison) -> str:
    winners = comparison.better_than_mean
    if not winners:
        return "No method is clearly better than guessing the mean for everyone."
    if len(winners) == len(comparison.methods) - 1:
        return "Every method is clearly better than guessing the mean for everyone."
    return f"Clearly better than guessing the mean for everyone: {_names(winners)}."


def method_sentence(comparison: Comparison) -> str:
    repeated = f", repeated {comparison.repeats} times" if comparison.repeats > 1 else ""
    return (
        f"Nested cross-validation with {comparison.n_folds} outer folds{repeated}. Every method "
        "was tuned again inside each training set and scored on the same unseen rows. The "
        f"{CONFIDENCE:.0%} intervals allow for overlapping training sets (Nadeau and Bengio 2003) "
        f"and for {comparison.n_comparisons} comparisons (Bonferroni)."
    )


def _names(methods: list[str], joiner: str = "and") -> str:
    return listed([in_sentence(name) for name in methods], most=12, joiner=joiner)


def sizes_sentence(comparison: Comparison) -> str:
    sizes = {
        name: comparison.fold_sizes[name].mean() for name in comparison.methods if name != MEAN
    }
    smallest, reference = min(sizes, key=sizes.__getitem__), comparison.reference
    own, aside = (
        in_sentence(reference),
        "" if kind_of(reference).selects else ", which does not select,",
    )
    if sizes[smallest] == sizes[reference]:
        return f"No method keeps fewer terms than {own}'s {number(sizes[reference])}."
    return capitalised(
        f"{in_sentence(smallest)} gives the smallest model, with {number(sizes[smallest])} terms "
        f"on average; {own}{aside} keeps {number(sizes[reference])}."
    )


def coefficients_sentence(models: Sequence[Model]) -> str:
    per_sd, names = np.array([model.coef_per_sd for model in models]), models[0].names
    strongest = names[np.argmax(np.median(np.abs(per_sd), axis=0))]
    disputed = names[np.argmax(np.ptp(per_sd, axis=0))]
    return f"Overall {strongest} has the largest effect; the methods differ most on {disputed}."

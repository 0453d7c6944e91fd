"""A simulation's results, as tables and sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from penreg_core.report.text.wording import TYPED_LAMBDAS, listed, number, percent, rule_phrase
from penreg_core.resampling.comparison import CONFIDENCE, MEAN
from penreg_core.simulation import paper
from penreg_core.simulation.replicates import Results
from penreg_core.simulation.study import SWEEPABLE, Study
from penreg_core.simulation.tally import Tally
from penreg_core.tables.questions import count_of


def error_name(study: Study) -> str:
    return f"Test {study.scenario.outcome.words.error.short}"


def labels(tally: Tally, positions: Sequence[int]) -> list[str]:
    return [tally.methods[k].label for k in positions]


def _named(tally: Tally, positions: Sequence[int]) -> str:
    """Labels may hold commas, so a setting goes in brackets."""
    parts = (label.partition(", ") for label in labels(tally, positions))
    return listed([f"{name} ({given})" if given else name for name, _, given in parts], 12)


def verdict(tally: Tally) -> str:
    leaders = tally.leaders
    if len(leaders) == len(tally.methods):
        return "No clear difference between any of the methods, or the mean alone."
    if len(leaders) > 1:
        has_huber = any(tally.methods[k].name == "huber" for k in leaders)
        behind = "" if has_huber else " Huber is clearly behind."
        return f"A tie for the lowest error: {_named(tally, leaders)}.{behind}"
    best, runner_up, *_ = tally.ranking
    gap = tally.mean()[runner_up] - tally.mean()[best]
    return (
        f"{_named(tally, [best])} predicts clearly best: its error is {number(gap)} "
        f"({percent(gap / tally.mean()[runner_up])}) below the next, {_named(tally, [runner_up])}."
    )


def reason(tally: Tally) -> str:
    """Why the winner wins, so far as the coefficients' bias and variance say."""
    best, *others = (k for k in tally.ranking if tally.methods[k].name != MEAN)
    bias, variance, total = tally.squared_bias, tally.variance, tally.mean("coef_error")
    rival = next((k for k in others if k not in tally.leaders), None)
    if rival is None or np.isnan(total[[best, rival]]).any():
        return "Shrinking adds bias and removes variance. Each method strikes its own balance."
    if total[best] > total[rival]:
        return (
            f"{_named(tally, [best])} predicts better than {_named(tally, [rival])} with worse "
            "coefficients: errors in correlated predictors can cancel."
        )
    versus = [
        f"{'less' if part[best] < part[rival] else 'more'} {name} "
        f"({number(part[best])} against {number(part[rival])})"
        for name, part in (("squared bias", bias), ("variance", variance))
    ]
    return (
        f"Beside {_named(tally, [rival])}, the coefficients of {_named(tally, [best])} have "
        f"{versus[0]} and {versus[1]}."
    )


def method_sentence(study: Study, results: Results) -> str:
    done = min(tally.replicates for tally in results.tallies)
    each = " at each setting" if study.sweeps else ""
    rule = rule_phrase(study.rule, f"{study.folds}-fold cross-validation")
    sentences = [
        f"{done:,} synthetic data sets{each}, seed {study.scenario.seed}. On the same sample, each "
        f"penalty was tuned by {rule}, then scored on new rows from the same population. “Clear” "
        f"means that a paired {CONFIDENCE:.0%} interval, widened for all pairs of "
        f"methods, excludes "
        "zero.",
        *(["So few data sets can show only very large differences."] if done < 20 else []),
        *([TYPED_LAMBDAS] if study.lambdas else []),
    ]
    return " ".join(sentences)


def failure_notes(results: Results) -> list[str]:
    failures = sum((tally.failures for tally in results.tallies), Counter[str]())
    return [
        f"{count_of(failures.total(), 'replicate')} could not be fitted; no method is "
        f"scored there. "
        f"{cause}"
        for cause, _ in failures.most_common(1)
    ]


def results_frame(study: Study, tally: Tally) -> pd.DataFrame:
    gaps = np.array([tally.difference(k, tally.focus) for k in range(len(tally.methods))])
    gaps[tally.focus] = np.nan
    frame = pd.DataFrame(
        {
            "Method": [method.label for method in tally.methods],
            error_name(study): tally.mean(),
            "SE": tally.se(),
            **dict(zip(("Minus Huber", "95% from", "95% to"), gaps.T, strict=True)),
            "Wins, %": 100 * tally.win_rates,
            "Terms kept": tally.mean("size"),
            "Truly nonzero": tally.mean("true"),
            "Truly zero": tally.mean("false"),
            "Coefficient error": tally.mean("coef_error"),
            "Bias²": tally.squared_bias,
            "Variance": tally.variance,
        }
    )
    return frame.iloc[tally.ranking]


def study_frame(study: Study, results: Results) -> pd.DataFrame:
    """With a column for each setting that is varied."""
    parts = []
    for values, tally in zip(study.swept_values, results.tallies, strict=True):
        frame = results_frame(study, tally)
        for place, (setting, value) in enumerate(values.items()):
            frame.insert(place, SWEEPABLE[setting], value)
        parts.append(frame)
    return pd.concat(parts)


def sweep_verdict(results: Results) -> str:
    wins: dict[str, int] = {}
    for tally in results.tallies:
        if len(tally.leaders) == 1:
            name = _named(tally, tally.leaders)
            wins[name] = wins.get(name, 0) + 1
    total, ties = len(results.tallies), len(results.tallies) - sum(wins.values())
    if not wins:
        return f"No method is clearly best at any of the {total} settings."
    counts = [f"{name} in {count}" for name, count in sorted(wins.items(), key=lambda w: -w[1])]
    tied = f" The other {'is a tie' if ties == 1 else f'{ties} are ties'}." if ties else ""
    return f"Clearly best: {listed(counts, 12)} of the {total} settings.{tied}"


def paper_frame(example: int, tally: Tally) -> pd.DataFrame:
    printed, far = paper.printed(example), paper.distances(example, tally)
    return pd.DataFrame(
        {
            "Method": [row.method.label for row in printed],
            "Printed MSE": [row.mse for row in printed],
            "Printed “SD”": [row.se for row in printed],
            "Our MSE": tally.mean(),
            "Our SE": tally.se(),
            "MSE: distance": far.mse.round(1),
            "Gap from ridge: distance": far.gap.round(1),
            "Printed nonzero": [row.nonzero for row in printed],
            "Our nonzero": tally.mean("size"),
            "Nonzero: distance": far.nonzero.round(1),
            "Does not reproduce": [", ".join(cells) for cells in _far_cells(far)],
        }
    )


def _far_cells(far: paper.Distances) -> list[list[str]]:
    columns: Mapping[str, np.ndarray] = {
        "the MSE": far.mse,
        "the gap": far.gap,
        "the nonzero count": far.nonzero,
    }
    return [
        [name for name, column in columns.items() if abs(column[k]) > paper.FAR]
        for k in range(far.mse.size)
    ]


def paper_verdict(example: int, tally: Tally) -> str:
    far = paper.distances(example, tally)
    near = int(np.sum(np.abs(far.mse) <= paper.FAR))
    sentence = (
        f"{near} of the {far.mse.size} printed errors are within {paper.FAR:g} standard errors "
        "of ours."
    )
    for noun, column in (("gap from ridge", far.gap), ("nonzero count", far.nonzero)):
        if (missed := np.flatnonzero(np.abs(column) > paper.FAR)).size:
            sentence += f" The {noun} does not reproduce for {_named(tally, missed.tolist())}."
    return sentence

"""Fits and comparisons as tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from penreg_core.analysis.fits import Fits, Model, Picks
from penreg_core.common import Floats
from penreg_core.evaluation.collinearity import Decomposition
from penreg_core.outcomes.catalogue import MEASURES
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.report.text.wording import capitalised, in_sentence, label, setting
from penreg_core.resampling.comparison import Comparison
from penreg_core.resampling.cross_validation import Rule


def true_coefficients(fits: Fits, truth: Mapping[str, float] | None) -> Floats | None:
    """In the order of the terms; None unless the terms are the simulated columns themselves."""
    names = fits.family.term_names(fits.prepared.names)
    if truth is None or any(name not in truth for name in names):
        return None
    return np.array([truth[name] for name in names])


def methods_frame(fits: Fits, rule: Rule, picks: Picks | None = None) -> pd.DataFrame:
    models = list((by_name := fits.models(rule, picks)).values())
    frame = pd.DataFrame(
        {
            "Method": list(map(label, by_name)),
            "λ": [model.strength for model in models],
            "Tuned with λ": [setting(model.penalty) for model in models],
            "Terms kept": [model.size for model in models],
            fits.family.words.error.shown_column: [model.cv_error for model in models],
        }
    )
    return (
        frame.assign(Note=["your own λ" if name in picks else "" for name in by_name])
        if picks
        else frame
    )


def coefficient_frame(fits: Fits, model: Model, truth: Floats | None = None) -> pd.DataFrame:
    intercepts = fits.family.intercept_names(fits.design.y)
    blank = np.zeros(len(intercepts))
    frame = pd.DataFrame(
        {
            "Term": [*intercepts, *model.names],
            "Coefficient": np.append(blank + model.intercept, model.coef),
            "Per SD": np.append(blank * np.nan, model.coef_per_sd),
        }
    )
    if truth is not None and not model.has_own_terms:
        frame["True (synthetic)"] = np.append(blank, truth)
    frame["Note"] = [""] * blank.size + _term_notes(fits, model)
    ratio = capitalised(fits.family.words.ratio)
    shown = ratios_of if ratio else np.asarray
    if ratio:
        frame.insert(1, ratio, ratios_of(frame["Coefficient"].where(frame["Per SD"].notna())))
    if isinstance(model.penalty, LeastSquares) and (table := fits.classical_table):
        notes = frame.pop("Note")
        frame["SE"], frame["p"] = table.se, table.p
        for title, edge in (
            ("from", table.estimate - table.margin),
            ("to", table.estimate + table.margin),
        ):
            frame[f"{ratio + ', ' if ratio else ''}95% {title}"] = shown(
                np.where(frame["Per SD"].notna() | (not ratio), edge, np.nan)
            )
        frame["Note"] = notes
    return frame[frame["Coefficient"] != 0] if model.has_own_terms else frame


def ratios_of(coef: Floats) -> Floats:
    return np.exp(np.minimum(coef, 700.0))


def with_recipe(frame: pd.DataFrame, model: Model) -> pd.DataFrame:
    """A saved table says which fit it came from."""
    recipe: dict[str, object] = {"Method": model.penalty.label, "λ": model.strength}
    if model.penalty.parameter:
        recipe[model.penalty.parameter.symbol] = model.penalty.value
    return frame.assign(**recipe)


def _term_notes(fits: Fits, model: Model) -> list[str]:
    references = {
        term: predictor.reference
        for predictor in fits.design.recipe.predictors
        for term in predictor.labels
        if predictor.reference is not None
    }
    bounds = fits.design.bounds
    at_bound = {
        name
        for name, value in zip(model.names, model.coef, strict=True)
        if value in bounds.get(name, ())
    }
    standing_out = set(fits.standing_out(model))
    return [
        "; ".join(
            note
            for note, applies in (
                ("stands out beyond σ", name in standing_out),
                ("forced in", factor == 0),
                ("dropped", value == 0 and name not in at_bound),
                ("at its bound", name in at_bound),
                (f"against {references.get(name)}", name in references),
            )
            if applies
        )
        for name, value, factor in zip(
            model.for_each_name(model.cv.path.names).tolist(),
            model.coef,
            model.for_each_name(fits.fitted_to(model).factors),
            strict=True,
        )
    ]


def side_by_side_frame(
    fits: Fits, models: Mapping[str, Model], truth: Floats | None = None
) -> pd.DataFrame:
    intercepts = fits.family.intercept_names(fits.design.y)
    frame = pd.DataFrame({"Term": [*intercepts, *fits.family.term_names(fits.prepared.names)]})
    blank = np.zeros(len(intercepts))
    for name, model in models.items():
        frame[label(name)] = np.append(blank + model.intercept, model.coef)
    if truth is not None:
        frame["True (synthetic)"] = np.append(blank, truth)
    return frame


def imputation_frame(model: Model, by_copy: Floats) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Term": model.names,
            "Final model": model.coef,
            "Lowest": by_copy.min(axis=0),
            "Highest": by_copy.max(axis=0),
            "SD across imputations": by_copy.std(axis=0, ddof=1),
            "Kept in": [f"{kept} of {len(by_copy)}" for kept in np.count_nonzero(by_copy, axis=0)],
        }
    )


def comparison_frame(comparison: Comparison) -> pd.DataFrame:
    rows, family, reference = [], comparison.family, comparison.reference
    for name in comparison.methods:
        gap = (np.nan,) * 3 if name == reference else comparison.difference(name, reference)
        rows.append(
            {
                "Method": label(name),
                family.words.error.column: comparison.error(name),
                "SE": comparison.se(name),
                **(
                    {"Typical miss (RMSE)": comparison.error(name) ** 0.5}
                    if family.is_linear
                    else {}
                ),
                **{
                    MEASURES[score].label: value
                    for score, value in comparison.scores.get(name, {}).items()
                },
                **dict(
                    zip((f"Minus {in_sentence(reference)}", "95% from", "95% to"), gap, strict=True)
                ),
                "Terms kept": comparison.fold_sizes[name].mean(),
            }
        )
    return pd.DataFrame(rows)


def condition_frame(scaled: Decomposition, as_paper: bool) -> pd.DataFrame:
    """One row for each singular value, with the variance proportions where they exist."""
    frame = pd.DataFrame({"Singular value": scaled.singular_values})
    if as_paper:
        frame["Index as in Hbid et al."], frame["Belsley's index"] = (
            scaled.paper_indices,
            scaled.indices,
        )
    else:
        frame["Condition index"] = scaled.indices
    if scaled.proportions is None:
        return frame
    shares = pd.DataFrame(scaled.proportions, columns=[f"Share: {name}" for name in scaled.names])
    return pd.concat([frame, shares], axis=1)

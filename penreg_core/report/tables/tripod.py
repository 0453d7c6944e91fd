"""Where a report addresses each item of TRIPOD+AI (Collins et al. 2024)."""

import pandas as pd

from penreg_core.analysis.report_contents import Findings
from penreg_core.report.text.methods_text import methods

FOR_AUTHORS = "For the authors"
NOTE = (
    "The report covers the analysis only, and some items only in part. Check each against the "
    "statement's own wording."
)
_TOPICS = {
    "1 to 4": "Title, abstract, background and objectives",
    "5, 6": "Sources of data, setting, eligibility and treatments",
    "7": "Data preparation",
    "8": "The outcome's definition and assessment",
    "9a": "Choice of candidate predictors",
    "9b, 9c": "The predictors' definitions and assessment",
    "10": "Sample size",
    "11": "Missing data",
    "12a": "How the data were used",
    "12b": "Handling of predictors",
    "12c": "Type of model, tuning and internal validation",
    "12d": "Heterogeneity across clusters, such as centres",
    "12e": "Measures of performance",
    "12f": "Model updating",
    "12g": "How predictions were calculated for evaluation",
    "13": "Class imbalance",
    "14": "Fairness",
    "15": "Model output",
    "16": "Differences between development and evaluation data",
    "17 to 19": "Ethics, open science, and patient and public involvement",
    "20a": "Flow of participants",
    "20b": "Characteristics of participants",
    "20c": "Evaluation data beside development data",
    "21": "Participants and events in each analysis",
    "22": "The full model",
    "23a": "Performance with intervals, also in key subgroups",
    "23b": "Performance across clusters",
    "24": "Results of model updating",
    "25 to 27": "Discussion",
}


def tripod_frame(findings: Findings) -> pd.DataFrame:
    design, groups, external = findings.analysis.design, findings.subgroups, findings.external
    is_by_centre = groups and groups.column == design.centre_column
    sections = [
        *((each.items, f"Methods: {each.topic}") for each in methods(findings)),
        ("20a, 21", "Flow of patients"),
        ("20b", "Baseline characteristics"),
        ("22", "The full equation"),
        *([("23a", "Internal validation")] if findings.validation else []),
        *([("12d, 23b" if is_by_centre else "23a", "Performance by subgroup")] if groups else []),
        *([("21, 23a", "External validation")] if external else []),
    ]
    otherwise = {
        **dict.fromkeys(("12d", "23b"), "Not examined"),
        **dict.fromkeys(("12f", "24"), "Not done: the model was not updated"),
        **dict.fromkeys(("12e", "23a"), "Not done: there was no validation"),
        "13": "Not done: no class was over- or undersampled",
    }
    if not external:
        otherwise |= dict.fromkeys(
            ("12g", "16", "20c"), "Not done: there was no external validation"
        )
    rows = [
        (
            item,
            topic,
            "; ".join(place for items, place in sections if item in items.split(", "))
            or otherwise.get(item, FOR_AUTHORS),
        )
        for item, topic in _TOPICS.items()
    ]
    return pd.DataFrame(rows, columns=["TRIPOD+AI items", "Topic", "Where"])

"""A manuscript's methods, written from what was run and mapped to TRIPOD+AI."""

from typing import Any, NamedTuple

from penreg_core.analysis.assumptions import Hazards, Odds
from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.report_contents import Findings
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.report.text import (
    assumptions,
    data_sentences,
    inference,
    prediction,
    validation,
    verdict,
)
from penreg_core.report.text.meaning_sentences import correction_sentences
from penreg_core.report.text.wording import (
    TYPED_LAMBDAS,
    in_sentence,
    listed,
    number,
    rule_phrase,
    setting,
)
from penreg_core.resampling.folds import LEAVE_ONE_OUT
from penreg_core.tables.meaning.changes import later_columns
from penreg_core.tables.meaning.roles import questions_for
from penreg_core.tables.questions import count_of
from penreg_core.tables.reading.options import RECORDS

_DECISIONS = {
    "missing": "numeric codes for a missing value were treated as missing",
    "half-limit": (
        "a value such as “<5” was set to half its limit (any upper limit was used as it is)"
    ),
    "unknown-missing": "“unknown” and the like were treated as missing",
    "limit": "a value beyond a limit was set to the limit",
    "limit-missing": "values beyond a limit were treated as missing",
    "words-missing": "words among the numbers were treated as missing",
    "keep-number": "flags and units after a number were ignored",
    "flagged-missing": "flagged values were treated as missing",
    "fractions": "fractions were converted to percentages",
    "first-row": "only each patient's first row was used",
}


class Paragraph(NamedTuple):
    topic: str
    items: str  # of TRIPOD+AI
    text: str


def methods(findings: Findings) -> list[Paragraph]:
    analysis = findings.analysis
    found = [
        *(
            [Paragraph("Data preparation", "7", cleaning)]
            if (cleaning := _preparation(analysis))
            else []
        ),
        Paragraph("Predictors", "9a, 12b", _predictors(analysis)),
        Paragraph("Missing data", "11", _missing(analysis)),
        Paragraph("Model", "12a, 12c", _model(analysis)),
        Paragraph("Model output", "15", _output(findings)),
    ]
    if isinstance(findings.assumption, Hazards | Odds):
        found.append(Paragraph("Assumptions", "12c", assumptions.method(findings.assumption)))
    if findings.comparison:
        text = verdict.method_sentence(findings.comparison)
        found.append(
            Paragraph(
                "Comparison of methods",
                "12e",
                f"Methods were compared by {text[0].lower()}{text[1:]}"
                + (f" {TYPED_LAMBDAS}" if analysis.settings.lambdas else ""),
            )
        )
    if checked := findings.validation:
        tested = checked.held_out
        names = list(validation.performance_frame(tested, checked.estimates)["Measure"])
        measures = f" The measures were: {listed(names, 10)}.".replace("Calibration", "calibration")
        if analysis.horizon is not None and not analysis.design.family.why_no_curves:
            measures += (
                " Censoring before the horizon was allowed for by inverse probability weights."
            )
        if findings.comparison:
            measures += " The choice among methods was not itself repeated."
        text = validation.method_sentence(analysis, checked) + measures
        found.append(Paragraph("Internal validation", "12c, 12e", text))
        size = analysis.sample_size(checked)
        text = f"{validation.size_verdict(analysis, size)} {validation.size_method(analysis, size)}"
        found.append(Paragraph("Sample size", "10", text))
    if findings.external:
        found.append(
            Paragraph("External validation", "12g", validation.external_sentence(findings.external))
        )
    design = analysis.design
    tests: list[Any] = [
        findings.screening and inference.screening_method(design, findings.screening),
        findings.plain and inference.plain_method(findings.plain),
        findings.selective and inference.selective_method(design, findings.selective),
        findings.splitting and inference.splitting_method(findings.splitting),
    ]
    found_by_each = (findings.screening, findings.plain, findings.selective, findings.splitting)
    texts = [
        " ".join([text, *inference.cautions(each)])
        for text, each in zip(tests, found_by_each, strict=True)
        if each
    ]
    if texts:
        several = (
            " Each of these tests is reported, and none allows for the others having been run."
            if len(texts) > 1
            else ""
        )
        found.append(Paragraph("Tests of predictors", "", " ".join(texts) + several))
    versions = listed([f"{name} {version}" for name, version in findings.model.versions.items()])
    text = f"The analysis used {versions}, with the random seed {analysis.settings.plan.seed}."
    return [*found, Paragraph("Software", "", text)]


def _preparation(analysis: Analysis) -> str:
    columns: dict[str, list[str]] = {}
    for question in questions_for(analysis.source.table, analysis.settings.columns):
        if question.answer in _DECISIONS:
            columns.setdefault(_DECISIONS[question.answer], []).append(question.column)
    table, choices = analysis.source.table, analysis.settings.columns
    sentences = [f"In {listed(names, 12)}, {decision}." for decision, names in columns.items()]
    if later := later_columns(table, choices):
        sentences.append(
            f"We left out {listed(later, 30)}, as not known at the moment of prediction."
        )
    if how := table.reading.options.records:
        sentences.append(
            f"Records that took several rows were arranged thus: {RECORDS[how].lower()}."
        )
    if sizes := analysis.design.count_column:
        sentences.append(
            f"Each row stood for the number of patients in {sizes}, and was repeated once for each."
        )
    return " ".join([*correction_sentences(choices), *sentences])


def _predictors(analysis: Analysis) -> str:
    design, choices = analysis.design, analysis.settings.columns
    predictors = design.recipe.predictors
    in_use = {each.name for each in predictors}

    def having(transform: str) -> list[str]:
        return [
            name
            for name, given in choices.transforms.items()
            if given == transform and name in in_use
        ]

    factors = {
        name: factor for name, factor in choices.factors.items() if name in in_use and factor != 1
    }
    lists = {
        "The candidate predictors were": [each.name for each in predictors],
        "Categories became indicators:": [
            f"{each.name} (reference {each.reference})"
            for each in predictors
            if each.reference is not None
        ],
        "The logarithm was taken of": having("log") + [f"{name} + 1" for name in having("log1p")],
        "Restricted cubic splines with four knots were used for": having("spline"),
        "The interactions were": [f"{a.name} × {b.name}" for a, b in design.recipe.interactions],
        "No penalty was put on": [name for name, factor in factors.items() if not factor],
        "The penalty was multiplied by": [
            f"{factor:g} for {name}" for name, factor in factors.items() if factor
        ],
        "The coefficients were constrained so that": data_sentences.constraint_texts(design),
    }
    sentences = [f"{start} {listed(names, 30)}." for start, names in lists.items() if names]
    model, use = analysis.model, ", each scaled to unit variance for the penalty"
    if model.has_own_terms:
        use = f", from which {len(model.names):,} basis functions were made"
    if isinstance(model.penalty, LeastSquares):
        use = ""
    return " ".join([*sentences, f"That makes {count_of(len(design.terms), 'term')}{use}."])


def _missing(analysis: Analysis) -> str:
    design = analysis.design
    lost = [f"{rows.size:,} because {why}" for why, rows in design.rows_left_out.items()]
    text = f"Of {design.rows_read:,} rows, " + (
        f"we left out {listed(lost)}." if lost else "all were used."
    )
    text += f" {data_sentences.missing_sentence(design)}"
    if design.recipe.incomplete and design.recipe.imputations > 1:
        text += (
            " Imputation was by chained equations with the outcome included, and the model is one "
            "fit to all the completed copies, stacked."
        )
    return text


def _model(analysis: Analysis) -> str:
    design, settings, model = analysis.design, analysis.settings, analysis.model
    words, penalty = design.family.words, model.penalty
    text = (
        f"A {words.full_model} regression of {design.outcome} was fitted to all "
        f"{design.n_rows:,} rows"
    )
    details = design.family.details(design.outcome, design.kind)
    if design.weights is not None:
        details.append(f"with rows weighted by {design.weight_column}")
    text = ", ".join([text, *details])
    if isinstance(penalty, LeastSquares):
        return f"{text}, without a penalty."
    text += f". The penalty was {in_sentence(penalty.name)}"
    if penalty.name == "huber":
        text += "'s function of the coefficients (Hbid et al. 2020), not his robust loss"
    others = [
        f"{name.replace('_', ' ')}: "
        f"{listed(list(map(str, value)), 10) if isinstance(value, tuple) else value}"
        for name, value in vars(penalty).items()
        if value is not None and not (penalty.parameter and name == penalty.parameter.field)
    ]
    asides = "; ".join(filter(None, [penalty.source, *others]))
    text += f" ({asides})." if asides else "."
    tuned = listed([f"λ = {number(model.strength)}", *filter(None, [setting(penalty)])])
    if settings.final.strength is not None:
        beside = f", at {setting(penalty)}" if penalty.parameter else ""
        return (
            f"{text} λ = {number(model.strength)} was picked by eye from the cross-validation "
            f"curve{beside}."
        )
    lambdas, curves = model.cv.lambdas, model.cv.curves
    if lambdas.size == len(curves) == 1:
        return f"{text} It was fixed at {tuned}."
    plan = settings.plan
    folds = (
        "leave-one-out"
        if plan.folds == LEAVE_ONE_OUT
        else f"{len(analysis.fits.splits.folds[0])}-fold"
    )
    folds += " cross-validation" + (" by patient" if design.patients is not None else "")
    folds += f", repeated {plan.repeats} times" if len(analysis.fits.splits.folds) > 1 else ""
    grid = f"{lambdas.size} values of λ from {number(lambdas.min())} to {number(lambdas.max())}"
    grid = grid if lambdas.size > 1 else "that one λ"
    if penalty.parameter and len(curves) > 1:
        grid += (
            f" and {penalty.parameter.symbol} of "
            f"{listed([number(each.penalty.value) for each in curves], 10, 'or')}"
        )
    elif penalty.parameter:
        tuned = f"λ = {number(model.strength)}, with {setting(penalty)} fixed"
    return (
        f"{text} Among {grid}, {rule_phrase(settings.rule, folds)} chose {tuned}. λ multiplies "
        f"the penalty, which is added to {words.loss}."
    )


def _output(findings: Findings) -> str:
    model = findings.model
    declared = model.declared_range
    held = f", held within {declared[0]:g} to {declared[1]:g}" if declared else ""
    if model.baseline and findings.analysis.settings.final.horizon is None:
        held = ", a round time near the median "
        held += "length of a row" if model.kind.start else "follow-up"
    return (
        f"The model gives the {prediction.predicted_name(model)}{held}. "
        f"{prediction.interval_sentence(model)}"
    )

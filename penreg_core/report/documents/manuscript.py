"""The report. It holds counts, summaries and groups: never a patient's row, or a row's number."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from penreg_core.analysis.assumptions import Hazards, Odds
from penreg_core.analysis.report_contents import Findings
from penreg_core.errors import InputError
from penreg_core.evaluation import curves
from penreg_core.evaluation.performance import Estimate, Tested
from penreg_core.figures import collinearity as collinearity_figures
from penreg_core.figures import comparison as comparison_figures
from penreg_core.figures import paths
from penreg_core.figures import validation as figures
from penreg_core.figures.assumptions import effect_by_place
from penreg_core.figures.path_chart import path_chart
from penreg_core.figures.prediction import what_if
from penreg_core.figures.style import label_synthetic
from penreg_core.report.documents.document import Block, Figure, Heading, Lines, Table, to_html
from penreg_core.report.documents.word import to_word
from penreg_core.report.tables import frames, participants, tripod
from penreg_core.report.text import (
    assumptions,
    data_sentences,
    fit_sentences,
    inference,
    methods_text,
    prediction,
    validation,
    verdict,
)
from penreg_core.report.text.references import cited_in
from penreg_core.report.text.wording import listed
from penreg_core.saved.files import write_whole
from penreg_core.saved.formula import columns_in

MOST_ROWS = 60
_MOST_CURVES = 8
WRITERS = {".html": to_html, ".htm": to_html, ".docx": to_word}


def check_report_name(path: Path | str) -> str:
    if (suffix := Path(path).suffix.lower()) not in WRITERS:
        raise InputError(f"A report's name ends in .html or .docx; got '{path}'.")
    return suffix


def write_report(findings: Findings, path: Path | str) -> None:
    write_whole(path, WRITERS[check_report_name(path)](manuscript(findings)))


def manuscript(findings: Findings) -> list[Block]:
    sections = (
        _opening,
        _participants,
        _collinearity,
        _model,
        _assumption,
        _comparison,
        _internal,
        _external,
        _tests,
        _closing,
    )
    blocks = [block for section in sections for block in section(findings)]
    blocks += _references(blocks)
    if not findings.model.is_synthetic:
        return blocks
    for block in blocks:
        if isinstance(block, Figure):
            label_synthetic(block.figure)
    return [
        block._replace(caption=f"{block.caption} Synthetic data.")
        if isinstance(block, Table)
        else block
        for block in blocks
    ]


def _top(caption: str, frame: pd.DataFrame) -> Table:
    """Of a frame that is sorted by importance."""
    part = f" The first {MOST_ROWS} of {len(frame):,} rows." if len(frame) > MOST_ROWS else ""
    return Table(caption + part, frame[:MOST_ROWS])


def _opening(findings: Findings) -> Iterator[Block]:
    analysis, checked = findings.analysis, findings.validation
    model = findings.model
    subject = f"the time to {analysis.design.event_name}" if model.kind.is_timed else ""
    yield Heading(f"A prediction model for {subject or model.outcome}", 1)
    if findings.model.is_synthetic:
        yield (
            "SYNTHETIC DATA: these are not real patients, and the results are no "
            "evidence about any."
        )
    yield f"Data: {analysis.source.title}. {analysis.source.credit}"
    yield Heading("Summary")
    names = listed([each.title for each in model.inputs], 20)
    yield prediction.about(model)[:-1] + (f": {names}" if names else "") + "."
    if checked:
        yield validation.verdict(checked.held_out, checked.estimates, "On internal validation")
        yield validation.size_verdict(analysis, analysis.sample_size(checked))
    else:
        yield (
            "The model was not validated internally, so this report cannot say how well "
            "it predicts."
        )
    if external := findings.external:
        where = "On external validation" + (f" in {external.name}" if external.name else "")
        yield validation.verdict(external.tested, external.estimates, where)
    if findings.comparison:
        yield (
            "Penalties were also compared, each against the Huber penalty (Hbid et al. 2020) and "
            f"against the mean alone. {verdict.verdict(findings.comparison)}"
        )
    if isinstance(check := findings.assumption, Hazards | Odds) and check.culprits:
        yield assumptions.verdict(analysis.design, check)
    yield from findings.omissions
    yield Heading("Methods")
    yield from (f"{each.topic}. {each.text}" for each in methods_text.methods(findings))


def _participants(findings: Findings) -> Iterator[Block]:
    analysis, design = findings.analysis, findings.analysis.design
    yield Heading("Flow of patients")
    yield Table("From the data to the analysis.", participants.flow_frame(design))
    yield from data_sentences.column_flow(design)
    yield Heading("Baseline characteristics")
    names, scope = [each.name for each in design.recipe.predictors], ""
    if len(names) > participants.MOST_PREDICTORS:
        sizes = analysis.model.term_sizes(len(design.terms))
        by_size = (
            name for j in np.argsort(-sizes, kind="stable") for name in design.terms[j].sources
        )
        names = list(dict.fromkeys(by_size))[: participants.MOST_PREDICTORS]
        scope = f" Only the {len(names)} predictors with the largest coefficients are shown."
    caption = f"The rows analysed, unweighted and before gaps were filled in.{scope}"
    yield Table(caption, participants.baseline_frame(analysis, names))


def _collinearity(findings: Findings) -> Iterator[Block]:
    result = findings.collinearity
    yield Heading("Collinearity")
    yield data_sentences.condition_sentence(result, result.uncentred)
    yield from data_sentences.dependence_sentences(result, result.uncentred)
    if not result.is_wide:
        yield data_sentences.vif_sentence(result)
    figure = collinearity_figures.condition_indices(result.uncentred, False)
    yield Figure("Condition indices, scaled as by Belsley, Kuh and Welsch (1980).", figure)


def _model(findings: Findings) -> Iterator[Block]:
    fits, model, saved = findings.analysis.fits, findings.analysis.model, findings.model
    yield Heading("The model")
    if np.count_nonzero(findings.along_path.cv.lambdas) > 1:
        mark, described = "The dashed line is the model's λ.", path_chart(findings.along_path)
        yield Figure(
            f"Coefficient paths. {mark}",
            paths.coefficient_paths(described, model.strength),
        )
        yield Figure(f"Cross-validated error. {mark}", paths.error_curve(described, model.strength))
    frame = frames.coefficient_frame(fits, model)
    if len(frame) > MOST_ROWS:
        frame = frame[frame["Coefficient"] != 0].sort_values(
            "Per SD", key=abs, ascending=False, na_position="first"
        )
    yield _top("Coefficients.", frame)
    yield " ".join(
        [
            fit_sentences.meaning_sentence(fits, model),
            *fit_sentences.model_notes(fits, model),
            *fit_sentences.fit_notes(fits, model),
            *data_sentences.few_events(fits.design),
        ]
    )
    curved = [
        name
        for term in saved.terms
        if term.formula[0] not in ("number", "level")
        for name in columns_in(term.formula)
    ]
    for name in list(dict.fromkeys(curved))[:_MOST_CURVES]:
        caption = f"The prediction by {name}, with the other predictors at their typical values."
        yield Figure(caption, what_if(saved, saved.typical_values(), name))
    yield Heading("The full equation")
    yield Lines(prediction.equation(saved))
    yield prediction.EQUATION_KEY
    if saved.baseline:
        yield Table(prediction.baseline_sentence(saved), prediction.baseline_frame(saved))


def _assumption(findings: Findings) -> Iterator[Block]:
    if not (check := findings.assumption):
        return
    design = findings.analysis.design
    yield Heading(f"Proportional {design.family.proportional}")
    if isinstance(check, str):
        yield f"This was not checked. {check}"
        return
    yield assumptions.verdict(design, check)
    if isinstance(check, Hazards):
        yield Table("Tests of a trend with time.", assumptions.tests_frame(check))
    term = check.effects.terms[int(np.argmax(check.effects.departures))]
    caption = f"The least steady term, {term}. {assumptions.chart_sentence(check)}"
    yield Figure(caption, effect_by_place(design, check.effects, term))


def _comparison(findings: Findings) -> Iterator[Block]:
    if comparison := findings.comparison:
        yield Heading("Comparison of methods")
        yield verdict.verdict(comparison)
        yield Table("Error on rows that no method had seen.", frames.comparison_frame(comparison))
        caption = "Each method's error minus Huber's, with simultaneous 95% intervals."
        yield Figure(caption, comparison_figures.differences(comparison, comparison.reference))


def _curves(
    tested: Tested, estimates: Mapping[str, Estimate], outcome: str, where: str
) -> Iterator[Block]:
    if why := tested.observed.family.why_no_curves:
        yield why
        return
    if tested.parts:
        yield Table(validation.PARTS_NOTE, validation.parts_frame(tested, outcome))
        for name, part in tested.parts.items():
            said = validation.calibration_sentence(tested.by_part[name])
            figure = figures.calibration(curves.calibration(part), part.quantity(outcome))
            yield Figure(f"Calibration of {outcome} {name} {where}. {said}", figure)
        return
    figure = figures.calibration(curves.calibration(tested), tested.quantity(outcome))
    yield Figure(
        f"Calibration {where}, in groups of patients. {validation.calibration_sentence(estimates)}",
        figure,
    )
    if tested.observed.family.is_risk:
        yield Figure(f"ROC curve {where}.", figures.roc(tested))
        yield Figure(f"Decision curve {where}.", figures.decision_curve(tested))


def _internal(findings: Findings) -> Iterator[Block]:
    analysis, checked = findings.analysis, findings.validation
    if checked is None:
        return
    tested, stability = checked.held_out, checked.stability.flat
    yield Heading("Internal validation")
    yield Table(
        "Performance.", validation.performance_frame(tested, checked.estimates, checked.apparent)
    )
    if findings.model.inputs:
        yield from _curves(
            tested, checked.estimates, analysis.design.outcome, "on internal validation"
        )
    if findings.subgroups:
        yield Heading("Performance by subgroup", 3)
        yield Table(
            validation.SUBGROUP_NOTE,
            validation.subgroup_frame(*findings.subgroups, tested),
        )
    yield Heading("Stability", 3)
    caption = (
        "Coefficients over the resamples. The intervals show stability (Riley and Collins 2023), "
        "and are not tests."
    )
    yield _top(caption, validation.stability_frame(analysis, stability))
    figure = figures.movement(stability, tested.quantity(analysis.design.outcome))
    if findings.model.inputs:
        yield Figure(validation.movement_sentence(checked), figure)
    yield Heading("Sample size", 3)
    size = analysis.sample_size(checked)
    yield Table(validation.size_verdict(analysis, size), validation.size_frame(analysis, size))


def _external(findings: Findings) -> Iterator[Block]:
    if external := findings.external:
        yield Heading("External validation")
        frame = validation.performance_frame(external.tested, external.estimates)
        yield Table(validation.external_sentence(external), frame)
    if external and findings.model.inputs:
        yield from _curves(
            external.tested, external.estimates, findings.model.outcome, "on external validation"
        )


def _tests(findings: Findings) -> Iterator[Block]:
    design, tables = findings.analysis.design, []
    for title, found, verdict_of, frame_of in (
        (
            "One at a time",
            findings.screening,
            inference.screening_verdict,
            inference.screening_frame,
        ),
        ("Unpenalised model", findings.plain, inference.plain_verdict, inference.plain_frame),
        (
            "Selective inference",
            findings.selective,
            inference.selective_verdict,
            inference.selective_frame,
        ),
        (
            "Sample splitting",
            findings.splitting,
            inference.splitting_verdict,
            inference.splitting_frame,
        ),
    ):
        if found:
            said = [f"{title}.", verdict_of(design, found), *inference.cautions(found)]  # type: ignore[arg-type]
            tables.append(_top(" ".join(said), frame_of(design, found)))  # type: ignore[arg-type]
    if tables:
        yield Heading("Tests of predictors")
        yield from tables


def _closing(findings: Findings) -> Iterator[Block]:
    yield Heading("TRIPOD+AI")
    caption = "The checklist (Collins et al. 2024), and where this report addresses each item."
    yield Table(caption, tripod.tripod_frame(findings))
    yield tripod.NOTE


def _references(blocks: Sequence[Block]) -> list[Block]:
    prose = [block for block in blocks if isinstance(block, str)]
    captions = [block.caption for block in blocks if isinstance(block, Table | Figure)]
    return [Heading("References"), *cited_in(prose + captions)]

"""A registry's export, from its reading to the manuscript."""

import io

import docx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import penreg_core as penreg
from penreg_core import ColumnChoices, InputError, Lasso, Settings, analyse
from penreg_core.analysis.report_contents import external_of
from penreg_core.analysis.sources import source_of
from penreg_core.evaluation import curves
from penreg_core.report.documents.manuscript import manuscript
from penreg_core.report.documents.word import to_word
from penreg_core.report.text.prediction import predicted_name
from penreg_core.tables.design.build import build_design
from penreg_core.tables.meaning.changes import with_later
from penreg_core.tables.meaning.roles import accept_likely, questions_for
from penreg_core.tables.reading.options import ReadOptions

UNITS = "years,mmol/L,,,months,"


def patients(seed, size=120):
    generator = np.random.default_rng(seed)
    age, glucose = generator.normal([[70], [7]], [[10], [1.5]], (2, size)).round(1)
    columns = {
        "Age": age,
        "Glucose": glucose,
        "Smoking status": generator.choice(["Never", "Current", "Former", "unknown"], size),
        "Poor": (generator.logistic(size=size) < (age - 70) / 8 + glucose - 7) * 1,
        "Follow-up": generator.exponential(20 * np.exp((70 - age) / 15)).round(2),
        "Died": generator.integers(0, 2, size),
    }
    return pd.DataFrame(columns)


def exported(frame):
    header, *rows = frame.to_csv(index=False).splitlines()
    return source_of("\n".join([header, UNITS, *rows]).encode(), "registry.csv", ReadOptions())


def analysed(source, outcome):
    return analyse(
        source, Settings(accept_likely(source.table, ColumnChoices(outcome)), (Lasso(),))
    )


def test_unknown_is_asked_about_and_either_answer_is_carried_to_new_patients():
    frame = patients(0)
    source, is_unknown = exported(frame), frame["Smoking status"] == "unknown"
    (question,) = questions_for(source.table, ColumnChoices("Poor", missing="mean"))
    assert f"“unknown” in {is_unknown.sum()} rows" in question.text
    for answer, gaps in (("unknown-missing", is_unknown.sum()), ("unknown-level", 0)):
        choices = ColumnChoices("Poor", missing="mean").answering(question.column, answer)
        analysis = analyse(source, Settings(choices, (penreg.Ridge(),)))
        assert ("Smoking status=unknown" in analysis.model.names) == (gaps == 0)
        scored = penreg.score(penreg.finish(analysis), source.table)
        assert np.isnan(scored.prediction.value).sum() == gaps


@pytest.mark.parametrize(
    ("outcome", "later"), [("Poor", {"Follow-up", "Died"}), ("Died", {"Follow-up"})]
)
def test_follow_up_does_not_predict_another_outcome_unless_it_is_asked_to(outcome, later):
    table = exported(patients(0)).table
    choices = accept_likely(table, ColumnChoices(outcome))
    assert set(build_design(table, choices).columns_left_out) == later
    asked = with_later(table, choices, [])
    assert not build_design(table, asked).columns_left_out


def test_the_row_of_units_reaches_the_model():
    model = penreg.finish(analysed(exported(patients(0)), "Follow-up"))
    assert model.input_named["Age"].title == "Age (years)"
    assert predicted_name(model).endswith("(months)")


def test_external_patients_must_be_new_and_a_small_roc_curve_has_their_auc():
    own, new = patients(0), patients(1, 80)
    analysis = analysed(exported(own), "Poor")
    model = penreg.finish(analysis)
    with pytest.raises(InputError, match="30 of this file's 110 rows"):
        external_of(analysis, model, exported(pd.concat([new, own[:30]])))
    tested = external_of(analysis, model, exported(new)).tested
    false, true = curves.roc(tested)
    auc = roc_auc_score(new.Poor, tested.predicted)
    assert auc > 0.7 and -np.trapezoid(true, false) == pytest.approx(auc, abs=0.02)


def test_a_few_categories_are_not_taken_for_the_same_patients():
    def coarse(seed):
        frame = patients(seed)
        text = pd.DataFrame({"old": (frame.Age > 70) * 1, "Poor": frame.Poor}).to_csv(index=False)
        return source_of(text.encode(), "coarse.csv", ReadOptions())

    analysis = analysed(coarse(0), "Poor")
    assert external_of(analysis, penreg.finish(analysis), coarse(1)).rows.size == 120


def test_word_tables_fit_the_page_and_repeat_their_headers():
    findings = penreg.gather(analysed(exported(patients(0)), "Poor"), False, 20)
    document = docx.Document(io.BytesIO(to_word(manuscript(findings))))
    for table in document.tables:
        assert sum(column.width.inches for column in table.columns) == pytest.approx(6.5, abs=0.01)
        assert "tblHeader" in table.rows[0]._tr.xml
    assert any(
        cell.text == "Age (years), median (IQR)" for cell in document.tables[1].column_cells(0)
    )

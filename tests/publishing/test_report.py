"""The report and the other downloads."""

import base64
import html
import io
import re

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import INPUTS, ROOT, other_patients

from penreg_core import (
    ColumnChoices,
    FoldPlan,
    Lasso,
    OutcomeKind,
    Settings,
    analyse,
    gather,
    open_file,
)
from penreg_core.cli import main
from penreg_core.figures.static import image
from penreg_core.figures.style import bars
from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.report.documents.calculator import calculator
from penreg_core.report.documents.document import Figure, to_html
from penreg_core.report.documents.manuscript import manuscript
from penreg_core.report.tables.exports import to_excel
from penreg_core.report.text.references import cited_in
from penreg_core.saved.model_file import MODEL_FILE

QUICK = ["--penalty", "lasso", "--folds", "3", "--replicates", "20", "--sigma", "1"]


def with_charts_unpacked(page):
    return re.sub(r"base64,([^\"]+)", lambda found: base64.b64decode(found[1]).decode(), page)


def test_odd_names_stay_text_in_both_reports(tmp_path):
    file = INPUTS / "odd_names.csv"
    *predictors, outcome = pd.read_csv(file).columns
    for name in ("report.html", "report.docx"):
        command = ["report", str(file), "--outcome", outcome, "--output", str(tmp_path / name)]
        others = str(other_patients(file, tmp_path))
        assert main([*command, *QUICK, "--external", others, "--subgroup", predictors[1]]) == 0
    page, word = (
        (tmp_path / "report.html").read_text("utf-8"),
        docx.Document(tmp_path / "report.docx"),
    )
    assert all(html.escape(name) in page for name in predictors)
    assert set(re.findall(r"<(\w+)", page)).isdisjoint({"script", "a", "b", "link"})
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    text = " ".join(paragraph.text for paragraph in word.paragraphs)
    assert (
        all(name in text for name in predictors)
        and len(word.inline_shapes) == page.count("<img") > 5
    )
    headings = (
        "Flow of patients",
        "Baseline",
        "Collinearity",
        "Comparison",
        "The full equation",
        "External validation",
        "TRIPOD+AI",
    )
    assert all(heading in text for heading in headings) and "3-fold" in text and "seed 0" in text

    body, references = text.split("References")
    cited = set(re.findall(r"(?<=[a-z.]) \(?((?:19|20)\d\d)[);]", body))
    assert {"1980", "1996", "2003"} <= cited
    assert cited == set(re.findall(r" ((?:19|20)\d\d)[;.]", references))


@pytest.mark.parametrize("name", [name for name, kind in PENALTIES.items() if kind.source])
def test_each_penaltys_source_has_a_reference(name):
    (work,) = cited_in([PENALTIES[name].source])
    assert work.startswith(re.match(r"\w+", PENALTIES[name].source)[0])


@pytest.mark.parametrize(
    "kind", [OutcomeKind("gaussian"), OutcomeKind(status="died")], ids=["number", "cox"]
)
def test_nothing_that_is_handed_out_holds_a_patients_row(kind, tmp_path):
    generator, size = np.random.default_rng(0), 400
    marker = generator.uniform(10, 90, size).round(6)
    frame = pd.DataFrame(
        {
            "patient": [f"Name{k}q" for k in range(size)],
            "marker": marker,
            "died": generator.integers(2, size=size),
            "y": (100 + generator.exponential(4000 / marker)).round(6),
        }
    )
    frame.to_csv(tmp_path / "data.csv", index=False)
    settings = Settings(
        ColumnChoices("y", kind=kind).answering("died", "known"), (Lasso(),), plan=FoldPlan(3)
    )
    findings = gather(analyse(open_file(tmp_path / "data.csv"), settings), False, 20)
    blocks = manuscript(findings)
    files = to_html(blocks), MODEL_FILE.write(findings.model), calculator(findings.model)
    text = with_charts_unpacked(b"".join(files).decode())
    assert not re.search(r"Name\d+q", text)
    for column in (frame.marker, frame.y):  # a range's two ends are kept
        assert sum(str(value) in text for value in column) <= 2
    traces = [trace for block in blocks if isinstance(block, Figure) for trace in block.figure.data]
    assert max(len(trace.x) for trace in traces) < size


def test_a_synthetic_report_says_so_in_every_table_and_chart(tmp_path):
    command = [
        "report",
        str(ROOT / "data" / "stroke_synthetic.csv"),
        "--outcome",
        "barthel_12w",
        *QUICK,
        "--no-comparison",
    ]
    assert main([*command, "--output", str(tmp_path / "report.html")]) == 0
    page = with_charts_unpacked((tmp_path / "report.html").read_text("utf-8"))
    assert page.count("Synthetic data") == page.count("<table") + page.count("<img")
    assert "× barthel_26w" not in page


def test_text_stays_text_in_a_workbook_and_an_image():
    names = ["=1+1", "{=SUM(A1)}", "http://example.invalid", "$x^2$ <b>bold</b>"]
    workbook = to_excel(pd.DataFrame({"=name": names, "value": [1.5, np.nan, np.inf, 0]}))
    sheet = openpyxl.load_workbook(io.BytesIO(workbook)).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (name, "s", None) for name in ("=name", *names)
    ]
    assert sheet["B2"].value == 1.5
    figure = bars(dict.fromkeys(names, 1.0), "size")
    assert all(html.escape(name) in image(figure, "svg").decode() for name in names)
    assert image(figure, "png").startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("outcome", "method"), [("barthel_12w", "least_squares"), ("sex", "unpenalised")]
)
def test_the_first_penalty_is_the_model_even_if_it_is_none(tmp_path, outcome, method):
    files = ["--output", str(tmp_path / "report.html"), "--save", str(tmp_path / "model.json")]
    options = ["--penalty", "unpenalised", "--no-comparison", "--replicates", "0", "--lambda", "1"]
    assert (
        main(
            [
                "report",
                str(INPUTS / "clean.csv"),
                *["--event=M"] * (outcome == "sex"),
                "--outcome",
                outcome,
                *options,
                *files,
            ]
        )
        == 0
    )
    assert MODEL_FILE.read((tmp_path / "model.json").read_bytes()).method == method


@pytest.mark.parametrize(
    ("sigma", "said"),
    [("2", r"chose λ = \S+, with σ = 2 fixed\."), ("2,9", r"chose λ = \S+ and σ")],
)
def test_only_what_was_tuned_is_said_to_be_chosen(tmp_path, sigma, said):
    output = tmp_path / "report.html"
    options = ["--penalty", "huber", "--sigma", sigma, "--no-comparison", "--replicates", "0"]
    table = [str(INPUTS / "clean.csv"), "--outcome", "barthel_12w"]
    assert main(["report", *table, *options, "--output", str(output)]) == 0
    assert re.search(said, output.read_text("utf-8"))

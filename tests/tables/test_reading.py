"""Files as people save them give the same numbers as a clean one, or a message with the cause."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import INPUTS

from penreg_core import InputError
from penreg_core.tables import limits
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import build_design
from penreg_core.tables.meaning.roles import accept_likely
from penreg_core.tables.reading.options import ReadOptions
from penreg_core.tables.table import read_table

TEXT = (INPUTS / "clean.csv").read_text("utf-8")
LINES = TEXT.splitlines()
FRAME = pd.read_csv(INPUTS / "clean.csv")
NUMBERED = [f"{k or 'id'},{line}" for k, line in enumerate(LINES)]
TOTALS = ",".join("" if name in ("sex", "subtype") else f"{FRAME[name].sum():g}" for name in FRAME)


def design_of(content, name="", options=None, outcome="barthel_12w"):
    content = content.encode() if isinstance(content, str) else content
    return build_design(read_table(content, name, options), ColumnChoices(outcome))


def assert_clean(design):
    clean = design_of(TEXT)
    assert_allclose(design.X, clean.X)
    assert_allclose(design.y, clean.y)
    assert design.rows_read == 60


def joined(*lines):
    return "\n".join(lines) + "\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]


@pytest.mark.parametrize(
    "text",
    [
        joined("Stroke audit, ward 4", "Exported:,2024-01-31", "", *LINES),
        joined("Patient,,,Clinical,,", *LINES),
        joined("sep=;", TEXT.replace(",", ";")),
        joined(
            *LINES, "", "Total" + TOTALS[TOTALS.index(",") :], "SD,11,,,5,2,3", "* see protocol"
        ),
        joined(*LINES, TOTALS),
        joined(*LINES, "Source: ward register, 2024"),
        joined(*LINES[:30], "Subtotal,,,300,200,400", "", LINES[0], *LINES[30:]),
        joined(LINES[0], "(years),,,0-42,10^9/L,0-20", *LINES[1:]),
        joined(*(f",{line},," for line in LINES)),
        joined(LINES[0], *(f"{line}," for line in LINES[1:])),
        joined(LINES[0], *(f'"{k}",{line}' for k, line in enumerate(LINES[1:], 1))),
        TEXT.replace(",", "   "),
        TEXT.replace(",", "|"),
        TEXT.replace(",", "\t").replace(".", ","),
        TEXT.replace(",M,", ", male ,", 5)
        .replace(",M,", ",MALE,", 5)
        .replace(",F,", ",Female,", 3),
        FRAME.assign(glucose=FRAME.glucose.astype(str) + "%").to_csv(index=False),
        FRAME.to_csv(),
        FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    ],
    ids=[
        "titles",
        "group header",
        "sep line",
        "totals and notes",
        "unlabelled totals",
        "source",
        "subtotal and repeated header",
        "units",
        "empty columns",
        "trailing separator",
        "R row names",
        "spaces",
        "bars",
        "pasted",
        "spellings",
        "percent",
        "index",
        "quoted",
    ],
)
def test_everyday_text_files(text):
    assert_clean(design_of(text))


def test_every_format(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    FRAME.to_excel(tmp_path / "a.ods", index=False, engine="odf")
    FRAME.astype({"sex": "category"}).to_parquet(tmp_path / "a.parquet")
    pyreadstat.write_sav(FRAME, tmp_path / "a.sav")
    pyreadstat.write_sav(FRAME, tmp_path / "a.zsav", compress=True)
    pyreadstat.write_dta(FRAME, tmp_path / "a.dta")
    FRAME.to_stata(tmp_path / "old.dta", write_index=False, version=114)
    pyreadstat.write_xport(FRAME, tmp_path / "a.xpt")
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for i, row in enumerate(ROWS):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(tmp_path / "a.xls")
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        assert_clean(design_of(content, path.name))
        with pytest.raises(InputError, match="cut short"):
            read_table(content[: len(content) // 2 + 1], path.name)
    assert_clean(design_of(TEXT.replace(",", "\t"), "really text.xls"))


def test_the_sheet_with_the_data_is_found_and_another_can_be_chosen():
    content = workbook(Notes=[["About"], ["Version", 2]], Data=[[], *ROWS], Few=ROWS[:11])
    assert_clean(design_of(content))
    assert design_of(content, options=ReadOptions(sheet="Few")).n_rows == 10
    with pytest.raises(InputError, match="The sheets are: Notes, Data, Few"):
        design_of(content, options=ReadOptions(sheet="Other"))


def test_stored_numbers_text_numbers_and_errors_in_one_column():
    cells = [1.234, "2,5", "3.75", "#DIV/0!", " 7 ", 1e-9]
    table = read_table(workbook(Data=[["a", "b"], *([cell, 1] for cell in cells)]))
    assert_allclose(table.column("a").numbers, [1.234, 2.5, 3.75, np.nan, 7, 1e-9])
    assert not table.column("a").questions


def test_names_are_made_unique_and_reported():
    table = read_table(joined("a,a,,a (2)", *["1,2,3,4"] * 6).encode())
    assert table.names == ["a", "a (3)", "Column 3", "a (2)"]
    assert len(table.reading.notes) == 2


def test_headers_that_are_numbers_or_absent():
    rows = ["0.11,0.52,0.73,5", "0.21,0.42,0.83,6", "0.31,0.62,0.93,8"] * 3
    assert read_table(joined("400,410,420,fat", *rows).encode()).names[0] == "400"
    headless = read_table(joined(*LINES[1:]).encode())
    assert (headless.names[0], headless.n_rows) == ("Column 1", 60)


@pytest.mark.parametrize("patient", [",F,,,,", "NA,NA,NA,NA,NA,NA", "unknown,F,LACI,n/a,<2,12"])
def test_a_sparse_first_or_last_patient_is_still_a_patient(patient):
    assert read_table(joined(LINES[0], patient, *LINES[1:], patient).encode()).n_rows == 62


@pytest.mark.parametrize(
    "footer",
    [
        ["Mean,70.1,,,9,6,13", "St dev,11,,,5,2,3"],
        ["Cohort mean,70,,,9,6,13"],
        ["Overall,70,,,9,6,13"],
        ["Total,4200,,,500,400,800", "Per patient,70,,,9,6,13"],
        [
            ",".join(
                [
                    "",
                    *(
                        f"{FRAME[name].mean():.3f}" if FRAME[name].dtype != "str" else ""
                        for name in FRAME
                    ),
                ]
            ),
            ",11,,,5,2,3",
        ],
    ],
)
def test_a_block_of_summaries_is_not_data(footer):
    assert_clean(design_of(joined(*NUMBERED, *footer)))


def test_a_label_among_the_ids_is_asked_about():
    table = read_table(joined(NUMBERED[0], "e.g.,45,M,LACI,3,5.5,20", *NUMBERED[1:]).encode())
    choices = ColumnChoices("barthel_12w")
    with pytest.raises(InputError, match="Are those rows patients"):
        build_design(table, choices)
    assert build_design(table, accept_likely(table, choices)).n_rows == 60


@pytest.mark.parametrize("columns", [list(FRAME), ["age", "nihss", "barthel_12w"]])
def test_total_can_be_an_operation(columns):
    frame = FRAME[columns].copy()
    frame.insert(0, "gastrectomy", ["Distal", "Subtotal", "Total"] * 20)
    assert design_of(frame.to_csv(index=False)).n_rows == 60


def test_cells_beside_the_table_are_not_predictors():
    rows = [list(row) for row in ROWS]
    rows[1] += [None, "Mean age", 70.1]
    rows[2] += [None, "N", 60]
    assert_clean(design_of(workbook(Data=rows)))


def test_merged_cells_belong_to_each_of_their_rows():
    book = openpyxl.Workbook()
    for row in [[], [None, "ward", "y"], *([None, "AB"[k // 4], k] for k in range(8))]:
        book.active.append(row)
    book.active.merge_cells("B3:B6")
    book.active.merge_cells("B7:B10")
    book.save(buffer := io.BytesIO())
    table = read_table(buffer.getvalue())
    assert table.column("ward").categories[0].tolist() == [0] * 4 + [1] * 4
    assert table.row_numbers[0] == 3


def test_rows_may_drop_their_empty_last_cells():
    lines = [line.rpartition(",")[0] if 16 < k <= 32 else line for k, line in enumerate(LINES)]
    assert design_of(joined(*lines, "70,M,LACI,3,5.5,")).n_rows == 44


def test_every_reading_can_be_overridden():
    text = joined("x;y", "a;b", "kg;m", *["1.500;Мужчина"] * 6, "2.500;мужчина", "9;9")
    options = ReadOptions(None, "cp1251", ";", ",", 2, 4, 10, merge_spellings=False)
    table = read_table(text.encode("cp1251"), options=options)
    assert table.column("a").numbers.tolist() == [1500] * 6 + [2500]
    assert table.column("b").categories[1] == ["Мужчина", "мужчина"]
    percent = read_table(b"a,b\n45%,1\n5%,2\n", options=ReadOptions(percent_as_fraction=True))
    assert percent.column("a").numbers.tolist() == [0.45, 0.05]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (joined(LINES[0]), "no rows of data"),
        (TEXT[:-9], "cut short"),
        (joined(*LINES[:9], '70,M,"LACI,3,5.5,12', *LINES[9:]), "Row 10 has a quotation mark"),
        (joined(*LINES[:9], '70,M,LACI,3,5.5,"12', *LINES[9:]), "Row 10 has a quotation mark"),
        (joined(*LINES[:9], "70,M,LACI,3,5,5,12", *LINES[9:]), "Row 10 has more cells"),
        (TEXT.replace(".", ","), "more cells than the 6 column names"),
        (joined(*LINES[:9], "70,M,LACI,5.5,12", *LINES[9:]), "Row 10 has 5 cells"),
        (b"%PDF-1.7\n1 0 obj, a, b\n", "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a table"),
        (b'[{"a": 1, "b": 2},\n{"a": 1, "b": 2}]', "not a table"),
        (b"age\n1\n2\n3\n", "only one column"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(content.encode() if isinstance(content, str) else content)


def test_limits_are_checked_before_the_memory_is_spent(monkeypatch):
    with pytest.raises(InputError, match="limit is 50,000"):
        read_table(joined(*[",".join("1" * 50_001)] * 3).encode())
    with pytest.raises(InputError, match="limit is 2,000,000"):
        read_table(b"a,b\n" + b"1,2\n" * 2_000_200)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "stray"
    book.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="stray cells"):
        read_table(buffer.getvalue())

    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", " " * 2000)
    with pytest.raises(InputError, match="unpacks to"):
        read_table(buffer.getvalue())
    table = read_table(TEXT.encode())
    monkeypatch.setattr(limits, "MAX_CELLS", 400)
    with pytest.raises(InputError, match="The design has 420 cells"):
        build_design(table, ColumnChoices("barthel_12w"))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="The file is"):
        read_table(TEXT.encode())


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([12, 40, 300, 1500]),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from(
        [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    blank=st.sampled_from(["", "NA", "n/a", "#N/A", "."]),
    extras=st.sets(st.sampled_from(["title", "units", "total", "note", "gap", "spaces", "quotes"])),
)
def test_random_tables_in_random_conventions_read_back(
    seed, n_rows, separator, marks, encoding, newline, blank, extras
):
    generator = np.random.default_rng(seed)
    width = int(generator.integers(2, 7))
    digits = [2, *generator.integers(0, 5, width - 1)]
    scales = 10.0 ** generator.integers(0, 6, width)
    numbers = np.column_stack(
        [generator.normal(0, s, n_rows).round(d) for s, d in zip(scales, digits, strict=True)]
    )
    numbers[:, 1:][generator.random((n_rows, width - 1)) < 0.1] = np.nan
    levels = generator.permutation(np.resize(["Zürich", "None", "São Paulo, SP"], n_rows)).tolist()
    names = [*(f"Größe {j}" for j in range(width)), "town"]

    def spelt(value, decimals):
        grouped = f"{value:,.{decimals}f}".translate({ord("."): marks[0], ord(","): marks[1]})
        return blank if np.isnan(value) else f" {grouped} " if "spaces" in extras else grouped

    rows = [
        [*map(spelt, row, digits, strict=True), level]
        for row, level in zip(numbers, levels, strict=True)
    ]
    rows[5:5] = [[]] * ("gap" in extras)
    above = [["Registry export"], []] * ("title" in extras)
    units = [["mmol/L"] * width + [""]] * ("units" in extras)
    total = [["Total", *(spelt(v, 2) for v in np.nansum(numbers, 0)[1:]), ""]] * ("total" in extras)
    note = [[], ["* measured on admission"]] * ("note" in extras)
    quoting = csv.QUOTE_ALL if "quotes" in extras else csv.QUOTE_MINIMAL
    writer = csv.writer(
        text := io.StringIO(), delimiter=separator, lineterminator=newline, quoting=quoting
    )
    writer.writerows([*above, names, *units, *rows, *total, *note])

    table = read_table(text.getvalue().encode(encoding))
    assert table.names == names
    for name, expected in zip(names[:-1], numbers.T, strict=True):
        column = table.column(name, {"real"})  # a random −1 or 99 is no code
        assert_allclose(column.numbers, expected)
        assert all(question.answer for question in column.questions)
    codes, found = table.column("town").categories
    assert [found[code] for code in codes] == levels

"""Each awkward file's right result, for the command line and the page alike."""

import json
from typing import NamedTuple

from support import INPUTS

EXPECTED = json.loads((INPUTS / "expected.json").read_text("utf-8"))


class Case(NamedTuple):
    file: str
    same_as: str = ""
    asks: tuple = ()
    categories: tuple = ()
    outcome: str = "barthel_12w"

    @property
    def expected(self):
        return EXPECTED[self.same_as or self.file]

    def check(self, method, intercept, coefficients):
        """By name where the file has the usual names, and else by value."""
        found, expected = {"intercept": intercept, **coefficients}, self.expected[method]
        if self.file in ("odd_names.csv", "numeric_codes.csv"):
            found, expected = (dict(enumerate(sorted(each.values()))) for each in (found, expected))
        assert found.keys() == expected.keys()
        assert all(abs(found[name] - expected[name]) < 2e-6 for name in expected)


CASES = [
    Case("clean.csv"),
    Case("constant_column.csv", "clean.csv"),
    Case("rare_category.csv"),
    Case("single_predictor.csv"),
    Case("duplicate_columns.csv"),
    Case("numeric_codes.csv", "clean.csv", categories=("subtype", "sex")),
    Case("missing_blank.csv"),
    Case("missing_codes.csv", "missing_blank.csv", asks=("barthel_12w", "nihss", "glucose")),
    Case("spss_labels.sav", "missing_blank.csv"),
    Case("stata_missing.dta", "missing_blank.csv"),
    Case("below_limit.csv", "below_limit.csv (<5 read as 2.5)", asks=("crp",)),
    Case("id_columns.csv", "clean.csv"),
    Case("decimal_comma.csv", "clean.csv"),
    Case("units_row.csv", "clean.csv"),
    Case("odd_names.csv", "clean.csv", outcome="Barthel (0-20) | wk.12"),
    Case("none_level.csv"),
]

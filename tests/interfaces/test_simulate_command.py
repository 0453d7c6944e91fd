"""`penreg simulate` and `penreg bootstrap`."""

import json

import pytest
from support import INPUTS

from penreg_core.cli import main


@pytest.fixture
def penreg(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def run(*words, status=0):
        assert main(words) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out, parse_constant=pytest.fail)

    return run


def test_an_example_gives_the_papers_rows(penreg):
    rows = penreg("simulate", "--example", "3", "--replicates", "5", "--json")["rows"]
    assert [row["parameters"] for row in rows if row["method"] == "huber"] == [
        {"sigma": sigma} for sigma in (1.0, 1.5, 1.8)
    ]
    assert len(rows) == 11 and all(row["mse"] > row["se"] > 0 < row["nonzero"] for row in rows)


def test_the_seed_decides_the_result(penreg):
    words = ("simulate", "--example", "1", "--protocol", "fair", "--replicates", "3", "--json")
    first, again, other = (penreg(*words, "--seed", seed) for seed in "776")
    assert first == again and first["rows"] != other["rows"] and first["synthetic"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--example", "7"], "examples 1 to 6"),
        (["--example", "1", "--seed", "-1"], "seed"),
        (["--example", "1", "--replicates", "0"], "replicates"),
        (["--preset", "genes", "--protocol", "fair"], "only to --example"),
        ([str(INPUTS / "clean.csv")], "not a study"),
        (["--example", "1", "--workers", "0"], "--workers"),
    ],
)
def test_bad_input_is_explained(penreg, words, message):
    assert message in penreg("simulate", *words, status=2)


def test_bootstrap_takes_several_outcomes(penreg):
    options = ["--outcome", "barthel_12w", "--also", "glucose", "--replicates", "4", "--json"]
    outcomes = penreg("bootstrap", str(INPUTS / "clean.csv"), *options)["outcomes"]
    assert list(outcomes) == ["barthel_12w", "glucose"]
    for found in outcomes.values():
        assert len(found["errors"]) == 6
        assert not {row["Term"] for row in found["coefficients"]} & outcomes.keys()

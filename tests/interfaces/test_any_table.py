"""Random tables and settings end in a certified fit or a plain message."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import penreg_core as penreg
from penreg_core.analysis.sources import source_of
from penreg_core.errors import EndOfPath
from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.report.documents.manuscript import manuscript
from penreg_core.report.text import inference, methods_text
from penreg_core.saved.model_file import MODEL_FILE
from penreg_core.tables.meaning.roles import accept_likely

COLUMNS = {
    "normal": lambda draw, n: draw.standard_normal(n),
    "huge": lambda draw, n: 1e9 + 1e3 * draw.standard_normal(n),
    "tiny": lambda draw, n: 1e-9 * draw.exponential(size=n),
    "skewed": lambda draw, n: np.exp(3 * draw.standard_normal(n)),
    "score": lambda draw, n: draw.integers(6, size=n),
    "rare": lambda draw, n: (np.arange(n) == draw.integers(n)) * 1,
    "constant": lambda draw, n: np.full(n, 7),
    "category": lambda draw, n: draw.choice(list("abcd"), n, p=[0.6, 0.3, 0.08, 0.02]),
}


@st.composite
def analyses(choose, families):
    draw, n = (
        np.random.default_rng(choose(st.integers(0, 10**6))),
        choose(st.sampled_from([6, 12, 30, 80, 80, 80])),
    )
    kinds = choose(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=9))
    frame = pd.DataFrame({f"{kind}{j}": COLUMNS[kind](draw, n) for j, kind in enumerate(kinds)})
    first = frame.iloc[:, 0].rank(pct=True).to_numpy()
    if choose(st.booleans()):
        frame["copy"] = frame.iloc[:, 0]
    frame = frame.mask(draw.random(frame.shape) < choose(st.sampled_from([0, 0.05, 0.4])))
    signal = 3 * (first - 0.5) + choose(st.sampled_from([0, 1])) * draw.standard_normal(n)
    family, _, variant = choose(st.sampled_from(families)).partition(" ")
    outcomes = {
        "binomial": (signal > 0) * 1,
        "poisson": draw.poisson(np.exp(signal)),
        "cox": np.ceil(5 * np.exp(-signal)),
        "fine_gray": np.ceil(5 * np.exp(-signal)),
        "ordinal": np.round(signal).clip(-2, 2),
        "multinomial": np.array(["a", "b", "c"])[np.digitize(signal, [-0.5, 0.5])],
    }
    roles, names = {}, list(frame)
    frame["y"] = outcomes.get(family, signal)
    kind = penreg.OutcomeKind(family)
    if is_timed := family in ("cox", "fine_gray"):
        frame["ended"], kind = (draw.random(n) < 0.7) * 1, replace(kind, status="ended")
    if family == "fine_gray" or variant == "competing":
        frame.loc[frame.index[1::4], "ended"], kind = 2, replace(kind, event="1", competing=("2",))
    elif variant:
        frame["part"] = (
            np.floor(frame.y * draw.random(n)) if variant == "start" else frame.index % 3
        )
        kind = replace(kind, **{variant: "part"})
    if extra := choose(st.sampled_from(["", "", "id", "weight"])):
        frame["extra"], roles = np.arange(n) // 2 + 1, {"extra": extra}
    name = st.sampled_from(names)
    columns = penreg.ColumnChoices(
        "y",
        roles,
        transforms=choose(
            st.dictionaries(
                name,
                st.sampled_from(["spline", "log1p"]),
                max_size=choose(st.sampled_from([0, 0, 1])),
            )
        ),
        factors=choose(st.dictionaries(name, st.sampled_from([0.0, 3.0]), max_size=1)),
        missing=choose(st.sampled_from(["mean", "multiple", "drop"])),
        imputations=2,
        kind=kind,
        bounds=choose(st.dictionaries(name, st.just((0.0, None)), max_size=1)),
    )
    penalty = PENALTIES[choose(st.sampled_from(list(PENALTIES)))]()
    lambdas = choose(st.sampled_from([None, (1.0, 0.1, 0.01), (0.05,), (1e3, 0.0)]))
    rule = choose(st.sampled_from(["min", "1se", "bic", "lcurve"]))
    has_levels = family in ("binomial", "ordinal", "multinomial")
    is_ordinary = (
        n == 80
        and {"normal", "huge", "tiny"} & set(kinds)
        and frame[names].notna().all(axis=1).mean() > 0.5
        and frame.y.nunique() > 1
        and not (has_levels and n - frame.y.value_counts().max() < 5)
        and not (columns.transforms or columns.bounds or 0.0 in columns.factors.values())
        and not (is_timed and extra == "id")
        and not (family == "multinomial" and penalty.name in ("mcp", "scad"))
        and penalty.name not in ("least_squares", "unpenalised", "total_variation")
        and lambdas != (1e3, 0.0)
    )
    return (
        is_ordinary,
        frame.to_csv(index=False).encode(),
        columns,
        (penalty,),
        lambdas,
        penreg.FoldPlan(3),
        rule,
    )


@settings(max_examples=100)
@given(analyses(["gaussian", "binomial", "poisson", "cox"]))
def test_any_table_and_settings(case):
    check(case)


@settings(max_examples=100)
@given(
    analyses(["ordinal", "multinomial", "fine_gray", "cox strata", "cox start", "cox competing"])
)
def test_any_table_with_levels_or_more_than_a_time(case):
    check(case)


def check(case):
    is_ordinary, content, columns, *rest = case
    try:
        source = source_of(content, "random.csv", penreg.ReadOptions())
        for name in source.table.names:  # the signal can be perfect, and is no leak
            columns = columns.answering(name, "known").answering(name, "ordinary")
        chosen = penreg.Settings(
            accept_likely(source.table, columns), *rest, outer_folds=3, outer_repeats=1
        )
        analysis = penreg.analyse(source, chosen)
    except penreg.PenRegError as error:
        # A typed λ can lie where a concave penalty has no finite fit. An automatic one cannot.
        is_past_the_end = isinstance(error, EndOfPath) and rest[1] is not None
        assert (is_past_the_end or not is_ordinary) and str(error).endswith((".", "?"))
        return
    assert analysis.model.violation <= 1e-7 and np.isfinite(analysis.model.coef).all()

    design = analysis.design
    if not design.family.has_class_columns:
        inference.screening_frame(design, penreg.run_screening(design))
    with suppress(penreg.PenRegError):
        inference.plain_frame(design, penreg.run_plain_model(design, 0))
    with suppress(penreg.PenRegError):
        assert not np.isnan(penreg.run_selective(design).p).any()
    findings = penreg.gather(analysis, compare=False, validate=3)
    assert MODEL_FILE.read(MODEL_FILE.write(findings.model)) == findings.model
    prose = [block for block in manuscript(findings) if isinstance(block, str)]
    assert methods_text.methods(findings) and not {"nan", "None"} & set(" ".join(prose).split())

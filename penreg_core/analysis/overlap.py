"""Whether a file of “other” patients repeats those that a model was fitted to."""

from typing import Any

import numpy as np
import pandas as pd

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.tables.choices import PREDICTOR_ROLES
from penreg_core.tables.column import Column
from penreg_core.tables.meaning.suggestions import suggest_role
from penreg_core.tables.table import Table

_COMPARED = 50  # columns
_SAMPLE = 300  # rows whose nearest neighbours are found
_BLOCK = 20_000


def check_unseen(fitted: Table, rows: Ints, other: Table) -> None:
    """Refuse a file that repeats many of the fitted `rows`: it would flatter the model.

    IDs and dates are passed over, since a second export often has others.
    """
    rows = np.unique(rows)
    pairs = [
        (fitted.column(name), other.column(found))
        for name in fitted.names[:_COMPARED]
        if (found := other.match(name)) and suggest_role(fitted.column(name))[0] in PREDICTOR_ROLES
    ]
    numeric = [pair for pair in pairs if pair[0].kind == pair[1].kind == "number"]
    if pairs and (share := _same(pairs, rows) or _nearly_same(numeric, rows)):
        raise InputError(
            f"{round(share * other.n_rows):,} of this file's {other.n_rows:,} rows are also among "
            "those that the "
            "model was fitted to, exactly or nearly. An external validation needs other patients."
        )


def _same(pairs: list[tuple[Column, Column]], rows: Ints) -> float:
    """The share of rows that are alike in all columns, or all but one; 0 if chance explains it."""
    own, theirs = (np.array(list(map(_hashes, side))) for side in zip(*pairs, strict=True))
    salt = np.random.default_rng(0).integers(2**62, size=(len(pairs), 1), dtype=np.uint64) * 2 + 1
    own, theirs = own[:, rows] * salt, theirs * salt
    totals = own.sum(axis=0), theirs.sum(axis=0)
    for ours, others in [totals, *zip(totals[0] - own, totals[1] - theirs, strict=True)]:
        by_chance = 1 - pd.unique(ours).size / ours.size  # few categories tell nobody apart
        shared = int(pd.Index(others).isin(ours).sum())
        if shared > (0.05 + 4 * by_chance) * others.size + 1:
            return shared / others.size
    return 0.0


def _hashes(column: Column) -> Any:
    if column.kind == "number":
        return pd.util.hash_array(np.asarray(column.numbers) + 0.0)
    codes, levels = column.categories
    return pd.util.hash_array(np.array([*(each.casefold() for each in levels), ""], dtype=object))[
        codes
    ]


def _nearly_same(pairs: list[tuple[Column, Column]], rows: Ints) -> float:
    """A row that was rounded or edited is far nearer its original than patients are to others."""
    if len(pairs) < 3 or rows.size < 30:
        return 0.0
    own, theirs = (
        np.array([each.numbers for each in side], dtype=float).T
        for side in zip(*pairs, strict=True)
    )
    own = own[rows]
    known = np.ma.masked_invalid(own)
    centre, spread = known.mean(axis=0).filled(0.0), known.std(axis=0).filled(0.0)
    generator = np.random.default_rng(0)
    theirs = theirs[generator.permutation(len(theirs))[:_SAMPLE]]
    own, theirs = (
        np.nan_to_num((x - centre) / np.where(spread > 0, spread, 1.0)).clip(-1e6, 1e6)
        for x in (own, theirs)
    )
    chosen = generator.permutation(len(own))[:_SAMPLE]
    usual, found = _nearest(own[chosen], own, chosen), _nearest(theirs, own)
    rare, rarer = np.quantile(usual, [0.05, 0.02])
    for limit, most in ((rare, 0.4), (0.4 * rarer, 0.1)):
        if rarer > 1e-6 and (close := np.count_nonzero(found < limit)) > max(most * found.size, 5):
            return close / found.size
    return 0.0


def _nearest(points: Floats, among: Floats, themselves: Ints | None = None) -> Floats:
    nearest = np.full(len(points), np.inf)
    for start in range(0, len(among), _BLOCK):
        block = among[start : start + _BLOCK]
        squares = (block**2).sum(axis=1) - 2 * points @ block.T
        if themselves is not None:
            inside = np.flatnonzero((themselves >= start) & (themselves < start + _BLOCK))
            squares[inside, themselves[inside] - start] = np.inf
        nearest = np.minimum(nearest, squares.min(axis=1))
    return np.sqrt(np.maximum(nearest + (points**2).sum(axis=1), 0.0))

"""Rubin's rules."""

from dataclasses import replace

import numpy as np

from penreg_core.common import Floats
from penreg_core.inference.classical import ClassicalTable, classical_table
from penreg_core.problems.dataset import Dataset


def pool(estimates: Floats, variances: Floats, complete_df: float) -> ClassicalTable:
    """One row for each imputation. The degrees of freedom are Barnard and Rubin's."""
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = between / total
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    df = 1 / (share**2 / (count - 1) + 1 / observed_df)
    return ClassicalTable(estimates.mean(axis=0), np.sqrt(total), df, missing_share=share)


def pooled_table(stacked: Dataset) -> ClassicalTable | None:
    """The classical table, pooled over the completed copies. None if any copy has none."""
    if stacked.copies == 1:
        return classical_table(stacked)
    tables = []
    for rows in np.arange(len(stacked.y)).reshape(stacked.copies, -1):
        if (table := classical_table(stacked.take(rows))) is None:
            return None
        tables.append(table)
    size = stacked.family.informative_rows(stacked.y[rows])
    estimates, se = np.array([(table.estimate, table.se) for table in tables]).swapaxes(0, 1)
    pooled = pool(estimates, se**2, max(size - estimates.shape[1], 1))
    return replace(pooled, dispersion=float(np.mean([table.dispersion for table in tables])))

"""Small synthetic fits that use every kernel, so that no first fit waits for the compiler."""

from itertools import product

import numpy as np

from penreg_core.analysis.fits import run_fit
from penreg_core.analysis.settings import Settings
from penreg_core.analysis.sources import table_of
from penreg_core.models.path import fit_path
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.penalties.elastic_net import ElasticNet
from penreg_core.penalties.group_lasso import GroupLasso
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.problems.dataset import make_dataset
from penreg_core.resampling.cross_validation import tune
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.splits import Splits
from penreg_core.simulation.scenario import Scenario
from penreg_core.solvers.threads import one_thread
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import build_design
from penreg_core.tables.design.restrictions import LinearConstraint

_SHAPES = ((60, 3), (700, 30), (30, 250))
_PLAIN = [
    name for name, each in FAMILIES.items() if not (each.has_sandwich or "levels" in each.parts)
]


def _in_groups(n_features: int) -> GroupLasso:
    return GroupLasso([j // 3 for j in range(n_features)])


def warm_up() -> None:
    """The plainest fits come first."""
    with one_thread():
        for (n_rows, n_features), family in product(_SHAPES, FAMILIES):
            if n_rows != _SHAPES[1][0] and family not in _PLAIN:
                continue
            X, y, _ = Scenario(n_rows, n_features, family=family).draw()
            data = make_dataset(X, y, family=family)
            splits = Splits(data, FoldPlan(3).deal(data.observed))
            penalties = [ElasticNet(0.05), Huber(0.1), _in_groups(n_features)]
            tune(splits, penalties, [np.geomspace(0.3, 0.03, 12)] * len(penalties), "aic")
            splits.scores(Lasso(), 0.1)

        X, y, _ = Scenario(30, 500).draw()
        fit_path(X, y, _in_groups(500), 0.5)
        fit_path(X[:, :3], y, Lasso(), 0.1, constraints=[LinearConstraint({"x1": 1}, "=", 0)])
        X[::4, 0] = np.nan
        table = table_of({"a": X[:, 0], "b": X[:, 1], "y": y}, "synthetic")
        choices = ColumnChoices("y", missing="mean")
        run_fit(build_design(table, choices), Settings(choices, (Lasso(),)))


if __name__ == "__main__":
    warm_up()

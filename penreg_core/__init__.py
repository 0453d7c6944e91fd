"""Exact penalized regression. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from penreg_core.analysis.estimator import PenalizedClassifier, PenalizedRegressor
    from penreg_core.errors import AccuracyError, InputError, PenRegError, SeparationError
    from penreg_core.models.families import Cox
    from penreg_core.models.highly_adaptive import HighlyAdaptiveLasso
    from penreg_core.models.path import Path, fit_path
    from penreg_core.models.penalties import (
        AdaptiveLasso,
        ElasticNet,
        Huber,
        Lasso,
        LeastSquares,
        Ridge,
        Unpenalised,
    )
    from penreg_core.models.relaxed import LassoRefit, RelaxedLasso
    from penreg_core.models.structured import GroupLasso, TotalVariation
    from penreg_core.selection.cross_validation import CrossValidation, cross_validate
    from penreg_core.tables.restrictions import LinearConstraint

__all__ = [
    "AccuracyError",
    "AdaptiveLasso",
    "Cox",
    "CrossValidation",
    "ElasticNet",
    "GroupLasso",
    "HighlyAdaptiveLasso",
    "Huber",
    "InputError",
    "Lasso",
    "LassoRefit",
    "LeastSquares",
    "LinearConstraint",
    "Path",
    "PenRegError",
    "PenalizedClassifier",
    "PenalizedRegressor",
    "RelaxedLasso",
    "Ridge",
    "SeparationError",
    "TotalVariation",
    "Unpenalised",
    "cross_validate",
    "fit_path",
]

# Searched in order and on first use, so that nobody waits for scikit-learn without needing it.
_MODULES = (
    "errors",
    "models.catalogue",
    "models.path",
    "selection.cross_validation",
    "analysis.estimator",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module_name in _MODULES:
            module = import_module(f"{__name__}.{module_name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Exact penalized regression. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from penreg_core.analysis.estimator import PenalizedRegressor
    from penreg_core.errors import AccuracyError, InputError, PenRegError
    from penreg_core.models.path import Path, fit_path
    from penreg_core.models.penalties import (
        AdaptiveLasso,
        ElasticNet,
        Huber,
        Lasso,
        LeastSquares,
        Ridge,
    )
    from penreg_core.selection.cross_validation import CrossValidation, cross_validate

__all__ = [
    "AccuracyError",
    "AdaptiveLasso",
    "CrossValidation",
    "ElasticNet",
    "Huber",
    "InputError",
    "Lasso",
    "LeastSquares",
    "Path",
    "PenRegError",
    "PenalizedRegressor",
    "Ridge",
    "cross_validate",
    "fit_path",
]

# Searched in order and on first use, so that nobody waits for scikit-learn without needing it.
_MODULES = (
    "errors",
    "models.penalties",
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

"""Exact penalized regression. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from penreg_core.analysis.chosen_model import analyse
    from penreg_core.analysis.equation_building import finish
    from penreg_core.analysis.estimator import PenalizedClassifier, PenalizedRegressor
    from penreg_core.analysis.external import validate_externally
    from penreg_core.analysis.inference import (
        run_plain_model,
        run_screening,
        run_selective,
        run_splitting,
    )
    from penreg_core.analysis.new_rows import score
    from penreg_core.analysis.plan import Bootstrapping, Inferences, Plan
    from penreg_core.analysis.report_contents import carry_out, gather
    from penreg_core.analysis.settings import Final, Settings
    from penreg_core.analysis.sources import open_example, open_file, simulated
    from penreg_core.errors import AccuracyError, InputError, PenRegError, SeparationError
    from penreg_core.lessons.catalogue import open_lesson
    from penreg_core.models.path import Path, fit_path
    from penreg_core.outcomes.cox import Cox
    from penreg_core.outcomes.kind import OutcomeKind
    from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
    from penreg_core.penalties.elastic_net import ElasticNet
    from penreg_core.penalties.group_lasso import GroupLasso
    from penreg_core.penalties.highly_adaptive import HighlyAdaptiveLasso
    from penreg_core.penalties.huber import Huber
    from penreg_core.penalties.lasso import Lasso
    from penreg_core.penalties.mcp import MCP
    from penreg_core.penalties.relaxed import LassoRefit, RelaxedLasso
    from penreg_core.penalties.ridge import Ridge
    from penreg_core.penalties.scad import SCAD
    from penreg_core.penalties.total_variation import TotalVariation
    from penreg_core.penalties.unpenalised import LeastSquares, Unpenalised
    from penreg_core.report.documents.manuscript import write_report
    from penreg_core.report.text.prediction import equation
    from penreg_core.resampling.cross_validation import CrossValidation, cross_validate
    from penreg_core.resampling.folds import FoldPlan
    from penreg_core.saved.model_file import open_model, save_model
    from penreg_core.simulation.scenario import Scenario
    from penreg_core.tables.choices import ColumnChoices, Correction, Duration
    from penreg_core.tables.design.restrictions import LinearConstraint
    from penreg_core.tables.meaning.roles import accept_likely, questions_for
    from penreg_core.tables.reading.options import ReadOptions

__all__ = [
    "MCP",
    "SCAD",
    "AccuracyError",
    "AdaptiveLasso",
    "Bootstrapping",
    "ColumnChoices",
    "Correction",
    "Cox",
    "CrossValidation",
    "Duration",
    "ElasticNet",
    "Final",
    "FoldPlan",
    "GroupLasso",
    "HighlyAdaptiveLasso",
    "Huber",
    "Inferences",
    "InputError",
    "Lasso",
    "LassoRefit",
    "LeastSquares",
    "LinearConstraint",
    "OutcomeKind",
    "Path",
    "PenRegError",
    "PenalizedClassifier",
    "PenalizedRegressor",
    "Plan",
    "ReadOptions",
    "RelaxedLasso",
    "Ridge",
    "Scenario",
    "SeparationError",
    "Settings",
    "TotalVariation",
    "Unpenalised",
    "accept_likely",
    "analyse",
    "carry_out",
    "cross_validate",
    "equation",
    "finish",
    "fit_path",
    "gather",
    "open_example",
    "open_file",
    "open_lesson",
    "open_model",
    "questions_for",
    "run_plain_model",
    "run_screening",
    "run_selective",
    "run_splitting",
    "save_model",
    "score",
    "simulated",
    "validate_externally",
    "write_report",
]

# Searched in order and on first use, so that nobody waits for scikit-learn without needing it.
_MODULES = (
    "errors",
    "penalties.catalogue",
    "outcomes.catalogue",
    "models.path",
    "resampling.cross_validation",
    "tables.choices",
    "tables.meaning.roles",
    "analysis.sources",
    "analysis.settings",
    "analysis.plan",
    "analysis.inference",
    "analysis.report_contents",
    "analysis.chosen_model",
    "analysis.external",
    "saved.model_file",
    "report.text.prediction",
    "analysis.estimator",
    "report.documents.manuscript",
    "lessons.catalogue",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module_name in _MODULES:
            module = import_module(f"{__name__}.{module_name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

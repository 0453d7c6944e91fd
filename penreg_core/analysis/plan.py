"""One frozen value for a whole analysis. Pages, commands, the script and the report carry it."""

from dataclasses import dataclass, field
from operator import attrgetter

from penreg_core.analysis.settings import Settings
from penreg_core.evaluation.validation import DEFAULT_REPLICATES
from penreg_core.penalties.catalogue import check_penalty
from penreg_core.penalties.penalty import Penalty
from penreg_core.tables.reading.options import ReadOptions

BOOTSTRAP_REPLICATES = 500


@dataclass(frozen=True)
class Inferences:
    """The tests that were asked for. The report gives them all, so that none is hidden."""

    screening: bool = False
    plain: bool = False
    selective: bool = False
    selective_strength: float | None = None  # None: automatic
    noise_sd: float | None = None  # None: estimated
    splitting: bool = False
    selector: str = "lasso"  # the penalty that selects on one half


@dataclass(frozen=True)
class Bootstrapping:
    more_outcomes: tuple[str, ...] = ()
    replicates: int = BOOTSTRAP_REPLICATES


@dataclass(frozen=True)
class Plan:
    settings: Settings  # answers, columns, penalties, folds, and which fit is the model
    reading: ReadOptions = field(default_factory=ReadOptions)
    compare: bool = True
    validate: bool = True
    replicates: int = DEFAULT_REPLICATES  # of the validation
    subgroup: str | None = None
    inferences: Inferences = field(default_factory=Inferences)
    bootstrap: Bootstrapping = field(default_factory=Bootstrapping)

    @property
    def selector(self) -> Penalty:
        """With the user's own grid, if it is among the penalties."""
        name = self.inferences.selector
        own = (each for each in self.settings.penalties if each.name == name)
        return next(own, None) or check_penalty(name)

    def inputs(self, step: str) -> dict[str, object]:
        """All that a step's result depends on. While these are equal, the result holds."""
        return {name: attrgetter(name)(self) for name in _INPUTS[step]}


def _of(part: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{part}.{name}" for name in names)


_DATA = ("reading", "settings.columns")
_CURVES = (*_DATA, *_of("settings", "lambdas", "plan", "fitting_rule"))
_TUNING = (*_CURVES, *_of("settings", "penalties", "rule"))
_NESTING = (*_TUNING, *_of("settings", "outer_folds", "outer_repeats"))
_HELD_OUT = (*_NESTING, *_of("settings.final", "method", "strength", "horizon"))
_INPUTS = {
    "curves": _CURVES,  # what each penalty's own cross-validation depends on, besides itself
    "fit": (*_CURVES, "settings.penalties"),
    "compare": _NESTING,
    "bootstrap": (*_TUNING, "bootstrap"),
    "screening": _DATA,
    "plain": (*_DATA, "settings.plan.seed"),
    "selective": (*_DATA, *_of("inferences", "selective_strength", "noise_sd")),
    "splitting": (*_CURVES, "settings.rule", "selector"),
    "model": ("reading", "settings"),
    "validation": (*_HELD_OUT, "replicates"),
    "subgroups": (*_HELD_OUT, "subgroup"),
    "report": (
        "reading",
        "settings",
        "compare",
        "validate",
        "replicates",
        "subgroup",
        "inferences",
    ),
}

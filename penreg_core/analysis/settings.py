"""Everything that decides the fits, and which of them is the model."""

import re
from dataclasses import dataclass, field

import numpy as np

from penreg_core.errors import InputError
from penreg_core.models.path import check_lambdas
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES, PENALTIES
from penreg_core.penalties.penalty import Penalty
from penreg_core.resampling.cross_validation import CV_RULES, Rule, check_rule
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.procedure import Procedure
from penreg_core.tables.choices import ColumnChoices

LAMBDA_RANGE_POINTS = 50


@dataclass(frozen=True)
class Final:
    """Which of the fits is the model, and how its predictions are stated."""

    method: str | None = None  # None: the first penalty
    strength: float | None = None  # a λ picked by hand, in place of the rule's
    horizon: float | None = None  # for a time to an event; None: near the median follow-up
    outcome_range: tuple[float, float] | None = None  # predictions are held within it


@dataclass(frozen=True)
class Settings:
    columns: ColumnChoices
    penalties: tuple[Penalty, ...] = tuple(PENALTIES[name]() for name in DEFAULT_PENALTIES)
    lambdas: tuple[float, ...] | None = None  # None: a grid for each penalty, from the data
    plan: FoldPlan = field(default_factory=FoldPlan)
    rule: Rule = "min"
    outer_folds: int = 10
    outer_repeats: int | None = None
    final: Final = field(default_factory=Final)

    def __post_init__(self) -> None:
        if not self.penalties:
            raise InputError("Choose at least one penalty.")
        check_lambdas(self.lambdas)
        check_rule(self.rule)

    @property
    def fitting_rule(self) -> Rule:
        """Both cross-validation rules read the same curves."""
        return "min" if self.rule in CV_RULES else self.rule

    def procedure(self, penalty: Penalty) -> Procedure:
        return Procedure(penalty, self.lambdas, self.rule, self.plan)

    def outer_plan(self, n_patients: int) -> FoldPlan:
        """A small study's comparison depends on how the folds fall, so they are drawn thrice."""
        automatic = 3 if n_patients < 1000 else 1
        repeats = automatic if self.outer_repeats is None else self.outer_repeats
        return FoldPlan(self.outer_folds, repeats, self.plan.seed)


def parse_grid(
    text: str, symbol: str, range_points: int = 5, is_option: bool = False
) -> tuple[float, ...] | None:
    """Numbers as typed: "1, 1.5, 1.8", or "0.01 to 10" for a geometric range. Blank: None.

    In a command's option, lists have no spaces, so there "100,500" is two numbers.
    """
    text = text.strip().strip("[]()")
    if not text:
        return None
    text = re.sub(r"\s+,\s*", ", ", text)
    has_thousands = re.search(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?![\d]|,\d)", text)
    is_plain_list = is_option and " " not in text
    if (has_thousands and not is_plain_list) or re.search(r"(?<![\d.])[1-9]\d*,0\d\d", text):
        raise InputError(
            f"In {symbol}, write thousands without a comma, decimals with a point, and a space "
            "after the comma between two values."
        )
    items = re.split(r"\s*;\s*|,?\s+", text.rstrip(",; "))
    # In "0,5 1,5" or "0,5" the commas are decimal marks; in "1,2,5" they separate.
    if "." not in text and (len(items) > 1 or text.startswith("0,")):
        items = [item.replace(",", ".") if item.count(",") == 1 else item for item in items]
    items = [part for item in items for part in item.split(",") if part]
    is_range = len(items) == 3 and items[1].lower() == "to"
    try:
        values = [float(item) for item in (items[::2] if is_range else items)]
    except ValueError:
        values = []
    if not values or not np.isfinite(values).all():
        raise InputError(
            f"{symbol} could not be read from “{text[:60]}”. Type numbers such as 1, 1.5, 1.8, "
            "or a range such as 0.01 to 10."
        )
    if is_range:
        if min(values) <= 0:
            raise InputError(f"A range of {symbol} must start and end above zero.")
        values = np.geomspace(values[0], values[1], range_points).tolist()
    return tuple(sorted(set(values), reverse=True))

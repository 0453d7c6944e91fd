"""Every penalty. One that is listed here is offered by every page and command."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from penreg_core.errors import InputError
from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
from penreg_core.penalties.elastic_net import ElasticNet
from penreg_core.penalties.group_lasso import GroupLasso
from penreg_core.penalties.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.mcp import MCP
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.relaxed import LassoRefit, RelaxedLasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.penalties.scad import SCAD
from penreg_core.penalties.total_variation import TotalVariation
from penreg_core.penalties.unpenalised import LeastSquares, Unpenalised

PENALTIES: dict[str, type[Penalty]] = {
    kind.name: kind
    for kind in (
        Huber,
        Ridge,
        Lasso,
        ElasticNet,
        AdaptiveLasso,
        MCP,
        SCAD,
        GroupLasso,
        TotalVariation,
        RelaxedLasso,
        LassoRefit,
        HighlyAdaptiveLasso,
        LeastSquares,
        Unpenalised,
    )
}
DEFAULT_PENALTIES = ("huber", "ridge", "lasso", "elastic_net", "adaptive_lasso")


class _ByName:
    """In a saved file, a penalty is its name and its settings."""

    @staticmethod
    def __get_pydantic_core_schema__(*_: object) -> Any:
        from pydantic import TypeAdapter
        from pydantic_core import core_schema

        def read(given: object) -> Penalty:
            if not isinstance(given, dict):
                return check_penalty(given)
            settings = dict(given)
            kind = type(check_penalty(settings.pop("name", None)))
            return TypeAdapter(kind).validate_python(settings, extra="forbid")

        write = core_schema.plain_serializer_function_ser_schema(
            lambda penalty: {"name": penalty.name, **asdict(penalty)}
        )
        return core_schema.no_info_plain_validator_function(read, serialization=write)


NamedPenalty = Annotated[Penalty, _ByName]


def check_penalty(penalty: object) -> Penalty:
    """Accept a penalty, or the name of one with its default grid."""
    if isinstance(penalty, Penalty):
        return penalty
    if isinstance(penalty, str) and penalty in PENALTIES:
        return PENALTIES[penalty]()
    raise InputError(
        f"Expected a penalty such as Lasso() or Huber(sigma=1.5), or one of "
        f"{', '.join(PENALTIES)}; got {penalty!r}."
    )


def method_keys(penalties: Sequence[Penalty]) -> list[str]:
    """What each one's results go by: its name, and for a second of that kind, a number too."""
    names = [penalty.name for penalty in penalties]
    turns = (names[: k + 1].count(name) for k, name in enumerate(names))
    return [
        name + (f" {turn}" if turn > 1 else "") for name, turn in zip(names, turns, strict=True)
    ]


def kind_of(method: str) -> type[Penalty]:
    return PENALTIES[method.partition(" ")[0]]


def grouped_first(names: Sequence[str]) -> tuple[str, ...]:
    """For several classes: the group lasso keeps or drops a predictor for them all."""
    return tuple(dict.fromkeys((GroupLasso.name, *names)))

"""Every penalty. One that is listed here is offered by every page and command."""

from penreg_core.errors import InputError
from penreg_core.models.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.models.penalties import (
    AdaptiveLasso,
    ElasticNet,
    Huber,
    Lasso,
    LeastSquares,
    Ridge,
    Unpenalised,
)
from penreg_core.models.penalty import Penalty
from penreg_core.models.relaxed import LassoRefit, RelaxedLasso
from penreg_core.models.structured import GroupLasso, TotalVariation

PENALTIES: dict[str, type[Penalty]] = {
    kind.name: kind
    for kind in (
        Huber,
        Ridge,
        Lasso,
        ElasticNet,
        AdaptiveLasso,
        GroupLasso,
        TotalVariation,
        RelaxedLasso,
        LassoRefit,
        HighlyAdaptiveLasso,
        LeastSquares,
        Unpenalised,
    )
}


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

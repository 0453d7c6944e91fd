"""Every kind of outcome. One that is listed here is offered by every page and command."""

import numpy as np
from numpy.typing import ArrayLike

from penreg_core.errors import InputError
from penreg_core.outcomes.binomial import Binomial
from penreg_core.outcomes.cox import Cox
from penreg_core.outcomes.cox_variants import CauseSpecific, CoxFromEntry
from penreg_core.outcomes.family import Family
from penreg_core.outcomes.fine_gray import FineGray
from penreg_core.outcomes.gaussian import Gaussian
from penreg_core.outcomes.multinomial import Multinomial
from penreg_core.outcomes.ordinal import Ordinal
from penreg_core.outcomes.poisson import Poisson

FAMILIES: dict[str, Family] = {
    each.name: each
    for each in (Gaussian(), Binomial(), Ordinal(), Multinomial(), Poisson(), Cox(), FineGray())
}
MEASURES = {each.name: each for family in FAMILIES.values() for each in family.measures}


def check_family(family: object) -> Family:
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family in FAMILIES:
        return FAMILIES[family]
    raise InputError(f"The family is one of {', '.join(FAMILIES)}; got {family!r}.")


def families_taking(part: str) -> list[str]:
    return [name for name, family in FAMILIES.items() if part in family.parts]


def variant(family: Family, has_start: bool, has_competing: bool = False) -> Family:
    if type(family) is not Cox or not (has_start or has_competing):
        return family
    return (CauseSpecific if has_competing else CoxFromEntry)(family.ties)


def family_for(family: object, y: ArrayLike) -> Family:
    """Completed from a caller's outcome: its levels, or a column of starts."""
    has_start = np.shape(y)[1:] == (3,)
    return variant(check_family(family), has_start).for_values(y)

"""Every kind of outcome. One that is listed here is offered by every page and command."""

from penreg_core.errors import InputError
from penreg_core.outcomes.binomial import Binomial
from penreg_core.outcomes.cox import Cox
from penreg_core.outcomes.family import Family
from penreg_core.outcomes.gaussian import Gaussian
from penreg_core.outcomes.poisson import Poisson

FAMILIES: dict[str, Family] = {
    each.name: each for each in (Gaussian(), Binomial(), Poisson(), Cox())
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

"""The λ that the user picked by hand, one for each method."""

from penreg_core.analysis.plan import Plan
from penreg_core.analysis.settings import Settings


class Picks:
    """A pick holds for as long as the curve on which it was made."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[object, float]] = {}
        self._cleared: dict[str, object] = {}  # with the curve that ended each

    def __bool__(self) -> bool:
        return bool(self._made)

    def make(self, settings: Settings, method: str, strength: float | None) -> None:
        """None gives the choice back to the rule."""
        self._made.pop(method, None)
        self._cleared.pop(method, None)
        if strength is not None:
            self._made[method] = (_curve(settings, method), strength)

    def current(self, settings: Settings) -> dict[str, float]:
        in_use = [each.name for each in settings.penalties if each.name in self._made]
        for method in in_use:
            if (curve := _curve(settings, method)) != self._made[method][0]:
                del self._made[method]
                self._cleared[method] = curve
        return {method: self._made[method][1] for method in in_use if method in self._made}

    def cleared(self, settings: Settings) -> list[str]:
        """Those that the latest change of settings ended."""
        self.current(settings)
        return [name for name, curve in self._cleared.items() if curve == _curve(settings, name)]


def _curve(settings: Settings, method: str) -> object:
    own = [each for each in settings.penalties if each.name == method]
    return own, Plan(settings).inputs("curves")

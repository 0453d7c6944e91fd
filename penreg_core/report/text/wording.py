"""Numbers, lists and method names, as they read in a sentence."""

from collections.abc import Sequence

from penreg_core.penalties.catalogue import kind_of
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.penalty import Penalty
from penreg_core.resampling.comparison import MEAN


def number(value: float, digits: int = 3) -> str:
    """Significant digits, without an exponent in the everyday range."""
    text = f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text


def p_value(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}" if p < 0.01 else f"{p:.3f}"


def percent(share: float) -> str:
    return f"{share:,.0%}" if abs(share) >= 0.095 else f"{share:.1%}"


def listed(items: Sequence[str], most: int = 6, joiner: str = "and") -> str:
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most + 1 else items
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def label(method: str) -> str:
    if method == MEAN:
        return "Mean alone"
    return " ".join([kind_of(method).label, *method.split()[1:]])


def in_sentence(method: str) -> str:
    if method == MEAN:
        return "the mean alone"
    if method == "unpenalised":
        return "the unpenalised model"
    return (
        label(method)
        if kind_of(method) is Huber or label(method).isupper()
        else label(method).lower()
    )


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def setting(penalty: Penalty) -> str:
    """The value that was tuned together with λ, such as "σ = 1.5"."""
    if penalty.parameter is None:
        return ""
    is_nearly_one = 0.999 < penalty.value < 1
    return f"{penalty.parameter.symbol} = {number(penalty.value, 8 if is_nearly_one else 3)}"


TYPED_LAMBDAS = (
    "λ was limited to the typed values, which suit some methods better than others; Huber and the "
    "elastic net can also change their strength through their own parameter. Leave λ blank for a "
    "fair comparison."
)
_RULES = {
    "min": "the lowest error in {}",
    "1se": "the one-standard-error rule in {}",
    "aic": "the lowest AIC",
    "bic": "the lowest BIC",
    "gcv": "the lowest generalised cross-validation score",
    "lcurve": "the corner of the L-curve",
}


def rule_phrase(rule: str, cross_validation: str) -> str:
    return _RULES[rule].format(cross_validation)


def within_sentence(measure: str) -> str:
    return (
        measure
        if measure.isupper() or measure.startswith("Brier")
        else measure[0].lower() + measure[1:]
    )

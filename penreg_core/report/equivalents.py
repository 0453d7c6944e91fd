"""A fit's exact objective, and the same λ in other tools' conventions."""

import numpy as np

from penreg_core.analysis.run import Fits, Model
from penreg_core.models.families import Cox
from penreg_core.models.penalties import (
    AdaptiveLasso,
    ElasticNet,
    Huber,
    Lasso,
    LeastSquares,
    Ridge,
)
from penreg_core.models.relaxed import LassoRefit, RelaxedLasso
from penreg_core.models.structured import GroupLasso


def objective(fits: Fits, model: Model) -> str:
    """In LaTeX, with this fit's λ."""
    has_intercept = not isinstance(fits.family, Cox)
    within = r" \in C" if fits.prepared.constraints else ""
    term = r"P(b)" if not model.penalty.is_separable else r"\sum_j w_j\,\psi(b_j)"
    mantissa, _, exponent = f"{model.strength:.6g}".partition("e")
    strength = mantissa + (rf"\times 10^{{{int(exponent)}}}" if exponent else "")
    return (
        rf"\min_{{b{within}}}\ {fits.family.loss_formula} + {strength} \cdot {term}, \qquad "
        rf"\eta_i = {'b_0 + ' * has_intercept}z_i^\top b"
    )


def equivalents(fits: Fits, model: Model) -> dict[str, str]:
    """Arguments that give the same fit elsewhere, for the tools that have the penalty."""
    penalty, strength, n_rows = model.penalty, model.strength, fits.design.n_rows
    if isinstance(penalty, LeastSquares) or fits.design.constraints:
        return {}
    found = {}
    if isinstance(penalty, Ridge | Lasso | ElasticNet | AdaptiveLasso | RelaxedLasso | LassoRefit):
        ratio, whole = penalty.shape.l1, fits.splits.whole
        factors = penalty.factors(whole)
        is_plain = bool((factors == 1).all())
        # glmnet rescales a numeric outcome to unit variance, and the factors to a mean of one.
        scale = ratio + (1 - ratio) * whole.loss.outcome_sd
        mean_factor = np.where(np.isinf(factors), 1.0, factors).mean()
        found["glmnet"] = (
            f"alpha = {ratio / scale:.8g}, lambda = {strength * scale * mean_factor:.8g}"
        )
        found["glmnet"] += "" if is_plain else ", with the same penalty.factor"
        if isinstance(penalty, RelaxedLasso | LassoRefit):
            found["glmnet"] += (
                f", relax = TRUE, gamma = {penalty.value if penalty.parameter else 0:g}"
            )
        elif (
            is_plain
            and not fits.design.bounds
            and (call := _scikit_learn(fits.family.name, ratio, strength, n_rows))
        ):
            found["scikit-learn"] = f"{call}, after StandardScaler"
    elif isinstance(penalty, GroupLasso) and fits.family.name in ("gaussian", "binomial"):
        found["grpreg" if penalty.orthonormal else "gglasso, on standardised columns"] = (
            f"lambda = {strength:.8g}"
        )
    if fits.is_gaussian:
        found["Hbid et al. (2020), whose loss is RSS/2"] = f"λ = {n_rows * strength:.8g}" + (
            f", σ = {model.sigma:.8g}" if isinstance(penalty, Huber) else ""
        )
    return found


def _scikit_learn(family: str, ratio: float, strength: float, n_rows: int) -> str | None:
    if not strength:
        return None
    if family == "gaussian" and ratio:
        return f"ElasticNet(alpha={strength:.8g}, l1_ratio={ratio:.8g})"
    if family == "gaussian":
        return f"Ridge(alpha={n_rows * strength:.8g})"
    if family == "binomial":
        return (
            f"LogisticRegression(C={1 / (n_rows * strength):.8g}, l1_ratio={ratio:.8g}, "
            f"solver='saga')"
        )
    return f"PoissonRegressor(alpha={strength:.8g})" if family == "poisson" and not ratio else None

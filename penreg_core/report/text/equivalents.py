"""A fit's exact objective, and the same λ in other tools' conventions."""

import numpy as np

from penreg_core.analysis.fits import Fits, Model
from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
from penreg_core.penalties.elastic_net import ElasticNet
from penreg_core.penalties.group_lasso import GroupLasso
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.relaxed import LassoRefit, RelaxedLasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.penalties.unpenalised import LeastSquares

_MOST_FACTORS = 60


def objective(fits: Fits, model: Model) -> str:
    """In LaTeX, with this fit's λ."""
    has_own_intercept = fits.family.has_intercept and not fits.family.proportional
    within = r" \in C" if fits.prepared.constraints else ""
    term = r"P(b)" if not model.penalty.is_separable else r"\sum_j w_j\,\psi(b_j)"
    mantissa, _, exponent = f"{model.strength:.6g}".partition("e")
    strength = mantissa + (rf"\times 10^{{{int(exponent)}}}" if exponent else "")
    return (
        rf"\min_{{b{within}}}\ {fits.family.words.loss_formula} + {strength} \cdot {term}, \qquad "
        rf"\eta_i = {'b_0 + ' if has_own_intercept else ''}z_i^\top b"
    )


def equivalents(fits: Fits, model: Model) -> dict[str, str]:
    """Arguments that give the same fit elsewhere, for the tools that have the penalty."""
    penalty, strength, n_rows = model.penalty, model.strength, fits.design.n_rows
    if isinstance(penalty, LeastSquares) or fits.design.constraints or fits.n_copies > 1:
        return {}
    if not fits.family.has_glmnet_peer:
        return {}
    found, is_unweighted = {}, fits.design.weights is None
    factors = penalty.factors(fits.splits.for_penalty(penalty).whole)
    is_plain = bool((factors == 1).all())
    if isinstance(penalty, Ridge | Lasso | ElasticNet | AdaptiveLasso | RelaxedLasso | LassoRefit):
        ratio, whole = penalty.shape.l1, fits.splits.whole
        # glmnet rescales a numeric outcome to unit variance, and the factors to a mean of one.
        scale = ratio + (1 - ratio) * whole.loss.outcome_sd
        mean_factor = np.where(np.isinf(factors), 1.0, factors).mean()
        given, is_relaxed = (
            strength * scale * mean_factor,
            isinstance(penalty, RelaxedLasso | LassoRefit),
        )
        # glmnet cannot relax a path of one λ.
        path = f"c({2 * given:.8g}, {given:.8g})" if is_relaxed else f"{given:.8g}"
        found["glmnet"] = f"alpha = {ratio / scale:.8g}, lambda = {path}"
        if not is_plain and factors.size > _MOST_FACTORS:
            found["glmnet"] += ", with the same penalty.factor"
        elif not is_plain:
            listed = ", ".join(f"{each:.8g}" if each < np.inf else "Inf" for each in factors)
            found["glmnet"] += f", penalty.factor = c({listed})"
        found["glmnet"] += fits.family.glmnet_options()
        if is_relaxed:
            blend = penalty.value if penalty.parameter else 0
            found["glmnet"] += f", relax = TRUE; in coef(), s = {given:.8g}, gamma = {blend:g}"
        elif (
            is_plain
            and not fits.design.bounds
            and fits.design.offset is None
            and strength
            and (call := fits.family.scikit_learn(ratio, strength, n_rows))
        ):
            weighted = ", giving both the weights as sample_weight, divided by their mean"
            found["scikit-learn"] = (
                f"{call}, after StandardScaler{'' if is_unweighted else weighted}"
            )
    elif (
        isinstance(penalty, GroupLasso)
        and fits.family.has_group_peers
        and is_plain
        and is_unweighted
        and not fits.design.bounds
    ):
        found["grpreg" if penalty.orthonormal else "gglasso, on standardised columns"] = (
            f"lambda = {strength:.8g}"
        )
    if fits.family.is_linear and is_unweighted and not model.has_own_terms:
        found["Hbid et al. (2020), whose loss is RSS/2"] = f"λ = {n_rows * strength:.8g}" + (
            f", σ = {model.sigma:.8g}" if isinstance(penalty, Huber) else ""
        )
    return found

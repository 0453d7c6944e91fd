"""The works that a report cites, by the words that cite them."""

import re
from collections.abc import Iterable

_WORKS = {
    "Belsley, Kuh and Welsch 1980": (
        "Belsley DA, Kuh E, Welsch RE. Regression diagnostics: identifying influential data and "
        "sources of collinearity. Wiley, 1980. doi:10.1002/0471725153"
    ),
    "Benkeser and van der Laan 2016": (
        "Benkeser D, van der Laan MJ. The highly adaptive lasso estimator. IEEE International "
        "Conference on Data Science and Advanced Analytics 2016:689–696. doi:10.1109/DSAA.2016.93"
    ),
    "Collins et al. 2024": (
        "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for "
        "reporting clinical prediction models that use regression or machine learning methods. "
        "BMJ 2024;385:e078378. doi:10.1136/bmj-2023-078378"
    ),
    "Efron and Tibshirani 1997": (
        "Efron B, Tibshirani R. Improvements on cross-validation: the .632+ bootstrap method. "
        "Journal of the American Statistical Association 1997;92:548–560. "
        "doi:10.1080/01621459.1997.10474007"
    ),
    "Fan and Li 2001": (
        "Fan J, Li R. Variable selection via nonconcave penalized likelihood and its oracle "
        "properties. Journal of the American Statistical Association 2001;96:1348–1360. "
        "doi:10.1198/016214501753382273"
    ),
    "Fine and Gray 1999": (
        "Fine JP, Gray RJ. A proportional hazards model for the subdistribution of a competing "
        "risk. Journal of the American Statistical Association 1999;94:496–509. "
        "doi:10.1080/01621459.1999.10474144"
    ),
    "Grambsch and Therneau 1994": (
        "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted "
        "residuals. Biometrika 1994;81:515–526. doi:10.1093/biomet/81.3.515"
    ),
    "Hastie, Tibshirani and Tibshirani 2020": (
        "Hastie T, Tibshirani R, Tibshirani R. Best subset, forward stepwise or lasso? Analysis "
        "and recommendations based on extensive comparisons. Statistical Science 2020;35:579–592. "
        "doi:10.1214/19-STS733"
    ),
    "Hbid et al. 2020": (
        "Hbid, Mohamed, Wolfe, Douiri. Inverse problem approach to regularized regression models "
        "with application to predicting recovery after stroke. Biometrical Journal 2020. "
        "doi:10.1002/bimj.201900283"
    ),
    "Hoerl and Kennard 1970": (
        "Hoerl AE, Kennard RW. Ridge regression: biased estimation for nonorthogonal problems. "
        "Technometrics 1970;12:55–67. doi:10.1080/00401706.1970.10488634"
    ),
    "Lee, Sun, Sun and Taylor 2016": (
        "Lee JD, Sun DL, Sun Y, Taylor JE. Exact post-selection inference, with application to "
        "the lasso. Annals of Statistics 2016;44:907–927. doi:10.1214/15-AOS1371"
    ),
    "Meinshausen, Meier and Bühlmann 2009": (
        "Meinshausen N, Meier L, Bühlmann P. p-values for high-dimensional regression. Journal of "
        "the American Statistical Association 2009;104:1671–1681. doi:10.1198/jasa.2009.tm08647"
    ),
    "Nadeau and Bengio 2003": (
        "Nadeau C, Bengio Y. Inference for the generalization error. Machine Learning "
        "2003;52:239–281. doi:10.1023/A:1024068626366"
    ),
    "Riley and Collins 2023": (
        "Riley RD, Collins GS. Stability of clinical prediction models developed using "
        "statistical or machine learning methods. Biometrical Journal 2023;65:2200302. "
        "doi:10.1002/bimj.202200302"
    ),
    "Riley et al. 2020": (
        "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing "
        "a clinical prediction model. BMJ 2020;368:m441. doi:10.1136/bmj.m441"
    ),
    "Rudin, Osher and Fatemi 1992": (
        "Rudin L, Osher S, Fatemi E. Nonlinear total variation based noise removal algorithms. "
        "Physica D 1992;60:259–268. doi:10.1016/0167-2789(92)90242-F"
    ),
    "Tibshirani 1996": (
        "Tibshirani R. Regression shrinkage and selection via the lasso. Journal of the Royal "
        "Statistical Society B 1996;58:267–288. doi:10.1111/j.2517-6161.1996.tb02080.x"
    ),
    "Yuan and Lin 2006": (
        "Yuan M, Lin Y. Model selection and estimation in regression with grouped variables. "
        "Journal of the Royal Statistical Society B 2006;68:49–67. "
        "doi:10.1111/j.1467-9868.2005.00532.x"
    ),
    "Zhang 2010": (
        "Zhang C-H. Nearly unbiased variable selection under minimax concave penalty. The Annals "
        "of Statistics 2010;38:894–942. doi:10.1214/09-AOS729"
    ),
    "Zou 2006": (
        "Zou H. The adaptive lasso and its oracle properties. Journal of the American Statistical "
        "Association 2006;101:1418–1429. doi:10.1198/016214506000000735"
    ),
    "Zou and Hastie 2005": (
        "Zou H, Hastie T. Regularization and variable selection via the elastic net. Journal of "
        "the Royal Statistical Society B 2005;67:301–320. doi:10.1111/j.1467-9868.2005.00503.x"
    ),
}


def cited_in(texts: Iterable[str]) -> list[str]:
    text = re.sub(r"[()]", "", " ".join(texts))
    return [work for citation, work in _WORKS.items() if citation in text]

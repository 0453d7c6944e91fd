"""A synthetic stroke cohort with the structure of the private register in Hbid et al. (2020).

Every number here is our own choice, so results on it say nothing about patients or the paper.
`python -m penreg_core.simulation.cohort` prints data/stroke_synthetic.csv.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from penreg_core.common import Floats

OUTCOMES = ("barthel_12w", "barthel_26w", "barthel_52w")
ID_PREFIX = "synthetic-"
_ETHNIC_SHARES = (0.62, 0.17, 0.11, 0.06, 0.04)
# Each subtype's share of patients, and its mean severity in SDs.
_SUBTYPES = {
    "TACI": (0.15, 1.1),
    "PACI": (0.30, -0.1),
    "POCI": (0.12, -0.3),
    "LACI": (0.29, -0.6),
    "ICH": (0.14, 0.6),
}


def stroke_cohort(seed: int = 2020, n_patients: int = 495) -> pd.DataFrame:
    random = np.random.RandomState(seed)  # unlike Generator's, its streams never change

    def score(mean: Floats | float, sd: float, lowest: int, highest: int) -> Floats:
        return np.clip(np.round(mean + random.normal(0, sd, n_patients)), lowest, highest)

    shares, severities = np.array(list(_SUBTYPES.values())).T
    subtype = random.choice(len(_SUBTYPES), n_patients, p=shares)
    is_female = random.random_sample(n_patients) < 0.47
    group = random.choice(len(_ETHNIC_SHARES), n_patients, p=_ETHNIC_SHARES)
    age = score(70 + 4 * is_female - 5 * (group > 0), 12, 25, 99)
    severity = severities[subtype] + 0.012 * (age - 70) + random.normal(0, 0.8, n_patients)
    nihss = score(9 * np.exp(0.55 * severity) - 1, 1.0, 0, 42)
    # The coma score all but repeats the NIHSS, which is what makes the design ill-conditioned.
    coma = score(15.2 - 0.16 * nihss, 0.15, 3, 15)
    first_week = score(20 * expit(0.3 - 1.5 * severity - 0.02 * (age - 70)), 1.8, 0, 20)
    recovery = (
        -0.4
        + 0.19 * first_week
        - 0.05 * (nihss - 9)
        - 0.03 * (age - 70)
        - 0.2 * is_female
        + random.normal(0, 0.8, n_patients)
    )
    frame = pd.DataFrame(
        {
            "patient_id": [f"{ID_PREFIX}{number:03}" for number in range(1, n_patients + 1)],
            "sex": np.where(is_female, "female", "male"),
            "ethnic_group": np.array(list("ABCDE"))[group],
            "glasgow_coma": coma,
            "subtype": np.array(list(_SUBTYPES))[subtype],
            "age": age,
            "barthel_1w": first_week,
            "nihss": nihss,
        }
    )
    for outcome, gain, drift in zip(OUTCOMES, (-0.3, 0.0, 0.05), (0.2, 0.35, 0.55), strict=True):
        frame[outcome] = score(
            20 * expit(recovery + random.normal(gain, drift, n_patients)), 1, 0, 20
        )

    # Missing at random: the chance depends on age and subtype, which are always recorded.
    proneness = 0.03 * (age - 70) + 0.5 * severities[subtype]
    rates = {"ethnic_group": 0.03, "glasgow_coma": 0.04, "barthel_1w": 0.08, "nihss": 0.1}
    for name, rate in (rates | dict(zip(OUTCOMES, (0.04, 0.07, 0.11), strict=True))).items():
        chance = expit(np.log(rate / (1 - rate)) + proneness)
        frame[name] = frame[name].mask(random.random_sample(n_patients) < chance)
    return frame.convert_dtypes()


if __name__ == "__main__":
    stroke_cohort().to_csv(sys.stdout, index=False, lineterminator="\n")

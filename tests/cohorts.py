"""Synthetic tables for the outcomes with levels, strata, entry times or a competing event."""

import numpy as np
import pandas as pd

from penreg_core import ColumnChoices, FoldPlan, Lasso, OutcomeKind, Settings, analyse, open_file
from penreg_core.outcomes.catalogue import FAMILIES

GRADES = ("none", "mild", "moderate", "severe", "dead")
_RELAPSE = {"status": "status", "event": "relapse", "competing": ("died",)}
_FLAGS = ["--status", "status", "--event", "relapse", "--competing", "died"]
# For each: the outcome's column, what is said of it, and the same on the command line.
COHORTS = {
    "ordinal": ("disability", OutcomeKind("ordinal", levels=GRADES), ["--accept"]),
    "multinomial": ("cause", OutcomeKind(), []),
    "fine_gray": ("months", OutcomeKind(**_RELAPSE), _FLAGS),
    "cause_specific": ("months", OutcomeKind("cox", **_RELAPSE), [*_FLAGS, "--family", "cox"]),
    "strata": ("months", OutcomeKind(strata="ward"), ["--strata", "ward"]),
    "start_stop": ("stop", OutcomeKind(), []),
    "late_entry": ("age_out", OutcomeKind(start="age_in"), ["--start", "age_in"]),
}


def cohort(name, seed=0, n=300, signal=1.0):
    generator = np.random.default_rng([seed, list(COHORTS).index(name)])
    crp, bmi = generator.normal(10, 3, n).round(1), generator.normal(27, 4, n).round(1)
    sex, ward = generator.choice(["F", "M"], n), generator.choice(["east", "north", "west"], n)
    frame = pd.DataFrame({"crp": crp, "sex": sex, "ward": ward, "bmi": bmi})
    eta = signal * ((crp - 10) / 4 + 0.6 * ((sex == "M") - 0.5))
    if name in ("ordinal", "multinomial"):
        labels = GRADES if name == "ordinal" else ("embolic", "lacunar", "other")
        drawn = FAMILIES[name].simulate(generator, eta, None).astype(int)
        return frame.assign(**{COHORTS[name][0]: np.array(labels)[drawn]})
    if name in ("fine_gray", "cause_specific"):
        time, status = FAMILIES["fine_gray"].simulate(generator, eta, None).T
        labels = np.array(["censored", "relapse", "died"])[status.astype(int)]
        return frame.assign(months=(20 * time).round(2) + 0.01, status=labels)
    eta += 1.5 * (ward == "west") * (name == "strata")
    time, died = FAMILIES["cox"].simulate(generator, eta, None).T
    time, died = (20 * time).round(2) + 0.02, died.astype(int)
    if name == "strata":
        return frame.assign(months=time, died=died)
    if name == "late_entry":
        age = generator.uniform(50, 80, n).round(1)
        return frame.assign(age_in=age, age_out=(age + time / 4).round(3), died=died)
    visit = generator.uniform(1, 20, n).round(2)
    first = frame.assign(start=0.0, stop=np.minimum(time, visit), event=died * (time <= visit))
    second = frame.assign(bmi=bmi + 1, start=visit, stop=time, event=died)[time > visit]
    return pd.concat([first, second]).sort_index(kind="stable").reset_index(names="id")


def written(name, folder, seed=0, **options):
    cohort(name, seed, **options).to_csv(path := folder / f"{name}{seed}.csv", index=False)
    return path


def analysed(name, path, penalty=None, **options):
    outcome, kind, _ = COHORTS[name]
    columns = ColumnChoices(outcome, kind=kind, **options)
    return analyse(open_file(path), Settings(columns, (penalty or Lasso(),), plan=FoldPlan(5)))


def file_of(frame, folder):
    frame.to_csv(path := folder / "synthetic.csv", index=False)
    return path

"""Where data come from: a file, a bundled example or a simulation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.locations import app_folder
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.saved.files import read_file
from penreg_core.simulation import cohort
from penreg_core.simulation.scenario import PATTERNS, Scenario
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.column import Cells
from penreg_core.tables.meaning.roles import outcome_candidates
from penreg_core.tables.reading.options import ReadOptions
from penreg_core.tables.table import Reading, Table, read_table


@dataclass(frozen=True, eq=False)
class Source:
    title: str
    table: Table
    about: str = ""
    credit: str = ""
    outcomes: tuple[str, ...] = ()  # an example's outcomes, none of which may predict another
    truth: Mapping[str, float] | None = None  # the true coefficients of synthetic data
    is_synthetic: bool = False
    start: ColumnChoices | None = None  # where the suggestions would not do
    opening: str = ""  # the Python that opens it again
    options: ReadOptions = field(default_factory=ReadOptions)  # with which a file was read

    @property
    def cells(self) -> int:
        return self.table.n_rows * len(self.table.names)

    def outcome_options(self, choices: ColumnChoices | None = None) -> list[str]:
        return list(self.outcomes) or outcome_candidates(self.table, choices or ColumnChoices(""))

    def default_choices(self, outcome: str) -> ColumnChoices:
        start = self.start or ColumnChoices(outcome)
        return replace(start, outcome=outcome, other_outcomes=self.outcomes)


class Example(NamedTuple):
    title: str
    about: str
    credit: str
    outcomes: tuple[str, ...]
    read: Callable[[], Table]
    is_synthetic: bool = False
    start: ColumnChoices | None = None


def _bundled(name: str) -> Callable[[], Table]:
    return lambda: _vetted(read_table((app_folder() / "data" / name).read_bytes(), name))


def _vetted(table: Table) -> Table:
    table.reading = replace(table.reading, is_vetted=True)
    return table


def table_of(columns: Mapping[str, Floats], origin: str) -> Table:
    cells = [Cells(name, np.asarray(values, dtype=float)) for name, values in columns.items()]
    return Table(cells, Reading(origin, is_vetted=True))


def _diabetes() -> Table:
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    names = ["age", "sex", "bmi", "bp", "tc", "ldl", "hdl", "tch", "ltg", "glu"]
    return table_of({**dict(zip(names, X.T, strict=True)), "progression": y}, "scikit-learn")


EXAMPLES = {
    "stroke_soop": Example(
        "Stroke: disability at discharge",
        "1,106 patients with acute ischaemic stroke at one South Carolina centre. The outcome "
        "mrs_discharge is the modified Rankin score, from 0 (no symptoms) to 6 (death); nihss is "
        "the NIH Stroke Scale. Ages over 89 are written as 89, and a few BMI values are doubtful.",
        "Absher et al. (2024), Stroke Outcome Optimization Project, Scientific Data 11:839, "
        "doi:10.18112/openneuro.ds004889.v1.1.2. CC0.",
        ("mrs_discharge", "poor_outcome"),
        _bundled("stroke_soop.csv"),
    ),
    "stroke_ist": Example(
        "Stroke: the International Stroke Trial",
        "19,435 patients randomised in 1991–96. The outcome outcome_6m is 1 for dead, 2 dependent, "
        "3 independent and 4 recovered; days is the time to death or last contact. "
        "Nobody had thrombolysis, so a model of these data does "
        "not describe present-day care.",
        "Contains information from the International Stroke Trial database, version 2 "
        "(Sandercock P, Niewada M, Czlonkowska A, 2011, University of Edinburgh, "
        "https://doi.org/10.7488/ds/104), which is made available under the Open Data Commons "
        "Attribution License 1.0 (https://opendatacommons.org/licenses/by/1-0/). Columns were "
        "selected, renamed and recoded.",
        ("outcome_6m", "dead_or_dependent_6m", "recovered_6m", "days", "died"),
        _bundled("stroke_ist.csv"),
    ),
    "stroke_synthetic": Example(
        "Synthetic stroke cohort",
        "495 invented patients, with the columns of the private register in Hbid et al. (2020). "
        "The outcomes are the Barthel index, from 0 to 20, at 12, 26 and 52 weeks. The effects "
        "were made up, so results here neither confirm nor refute the paper.",
        "Synthetic, from PenReg's own generator.",
        cohort.OUTCOMES,
        _bundled("stroke_synthetic.csv"),
        is_synthetic=True,
        start=ColumnChoices(cohort.OUTCOMES[0], missing="multiple"),
    ),
    "diabetes": Example(
        "Diabetes: progression after a year",
        "442 patients, with age, sex, body mass, blood pressure and six related serum values.",
        "Efron, Hastie, Johnstone and Tibshirani (2004), Annals of Statistics 32:407, as "
        "distributed with scikit-learn.",
        ("progression",),
        _diabetes,
    ),
    "longley": Example(
        "Longley: a classic of collinearity",
        "US employment in 1947–62, with six economic series that rise together.",
        "Longley (1967), Journal of the American Statistical Association 62:819, in the units "
        "of NIST's reference data set. Public domain.",
        ("employed",),
        _bundled("longley.csv"),
    ),
}


def open_example(name: str) -> Source:
    if name not in EXAMPLES:
        raise InputError(f"The examples are {', '.join(EXAMPLES)}; got {name!r}.")
    title, about, credit, outcomes, read, is_synthetic, start = EXAMPLES[name]
    return Source(
        title, read(), about, credit, outcomes, None, is_synthetic, start, f"open_example({name!r})"
    )


def open_file(path: Path | str, options: ReadOptions | None = None) -> Source:
    return source_of(read_file(path), Path(path).name, options or ReadOptions())


def source_of(content: bytes, name: str, options: ReadOptions, keeps_text: bool = False) -> Source:
    table = read_table(content, name, options, keeps_text)
    # The bundled cohort stays labelled when it is opened as a file.
    first = table.column(table.names[0])
    is_synthetic = first.kind == "text" and str(first.categories[1][0]).lower().startswith(
        cohort.ID_PREFIX
    )
    outcomes = cohort.OUTCOMES if is_synthetic and set(cohort.OUTCOMES) <= set(table.names) else ()
    return Source(
        name,
        _vetted(table) if outcomes else table,
        outcomes=outcomes,
        is_synthetic=is_synthetic,
        opening=f"open_file({name!r})",
        options=options,
    )


def simulated(scenario: Scenario) -> Source:
    X, y, coef = scenario.draw()
    names = [f"x{j}" for j in range(1, coef.size + 1)]
    about, (name, *others) = f"{PATTERNS[scenario.pattern]}.", scenario.outcome.y_names
    if scenario.outcome.is_linear:
        explained = np.var(X @ coef) / (np.var(X @ coef) + scenario.noise_sd**2)
        about += f" The true model explains {explained:.0%} of the variance."
    outcome = dict(zip((name, *others), y.reshape(len(y), -1).T, strict=True))
    kind = OutcomeKind(scenario.family, status=next(iter(others), None))
    if kind.status and outcome[kind.status].max() > 1:
        kind = replace(kind, event="1", competing=("2",))
    return Source(
        f"Synthetic data: {scenario.n_rows:,} × {coef.size:,}, seed {scenario.seed}",
        table_of(dict(zip(names, X.T, strict=True)) | outcome, "simulation"),
        about,
        outcomes=(name,),
        truth=dict(zip(names, coef.tolist(), strict=True)),
        is_synthetic=True,
        start=ColumnChoices(name, kind=kind),
        opening=f"simulated({scenario!r})",
    )

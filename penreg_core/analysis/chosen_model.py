"""An analysis with one model chosen: where validation, prediction and a report start."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penreg_core.analysis.fits import Fits, Model, run_fit
from penreg_core.analysis.settings import Settings
from penreg_core.analysis.sources import Source
from penreg_core.common import Progress, last_of, no_progress
from penreg_core.errors import InputError
from penreg_core.evaluation.validation import DEFAULT_REPLICATES, Validation, validate_in_stages
from penreg_core.outcomes.measures import COX_SNELL
from penreg_core.outcomes.sample_size import SampleSize
from penreg_core.penalties.unpenalised import LeastSquares, Unpenalised
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.procedure import Procedure
from penreg_core.solvers.threads import one_thread
from penreg_core.tables.design.build import Design, build_design


@dataclass(frozen=True, eq=False)
class Analysis:
    source: Source
    settings: Settings
    fits: Fits

    def __post_init__(self) -> None:
        final, y = self.settings.final, self.design.y
        if self.method == Unpenalised.name and self.fits.no_plain_fit:
            raise InputError(self.fits.no_plain_fit)
        if self.method not in self.fits.by_name:
            raise InputError(
                f"The model is one of {', '.join(self.fits.by_name)}; got {self.method!r}."
            )
        self.design.family.horizon(y, final.horizon)
        if final.outcome_range:
            low, high = final.outcome_range
            if not self.fits.family.is_linear:
                raise InputError("A range is for an outcome that is a number.")
            if not -np.inf < low <= y.min() <= y.max() <= high < np.inf:
                raise InputError(
                    f"'{self.design.outcome}' runs from {y.min():g} to {y.max():g} in the data, "
                    f"so its range cannot be {low:g} to {high:g}."
                )

    @property
    def design(self) -> Design:
        return self.fits.design

    @property
    def data(self) -> Dataset:
        return self.fits.splits.data

    @property
    def method(self) -> str:
        """The unpenalised model goes by the name that suits the outcome."""
        name = self.settings.final.method or self.settings.penalties[0].name
        plain = (Unpenalised.name, LeastSquares.name)
        return plain[self.fits.family.is_linear] if name in plain else name

    @cached_property
    def model(self) -> Model:
        return self.fits.model(self.method, self.settings.rule, self.settings.final.strength)

    @cached_property
    def horizon(self) -> float | None:
        return self.design.family.horizon(self.design.y, self.settings.final.horizon)

    @property
    def procedure(self) -> Procedure:
        """What resampling repeats. A λ picked by eye cannot be picked again, so it stays."""
        model = self.model
        if self.settings.final.strength is not None:
            return replace(
                self.settings.procedure(model.penalty), lambdas=(model.strength,), rule="min"
            )
        # Least squares is too quick to gain by stopping early.
        is_slow = self.settings.lambdas is None and not self.fits.family.is_linear
        procedure = self.settings.procedure(self.fits.asked[self.method])
        return replace(procedure, haste=model.cv.haste if is_slow else None)

    def validate(
        self, replicates: int = DEFAULT_REPLICATES, progress: Progress = no_progress
    ) -> Validation:
        with one_thread():
            return last_of(self.validate_in_stages(replicates, progress))

    def validate_in_stages(self, replicates: int, progress: Progress) -> Iterator[Validation]:
        return validate_in_stages(
            self.data,
            self.procedure,
            self.fits.linear_predictor(self.model),
            self.settings.outer_plan(self.design.n_patients),
            replicates,
            self.horizon,
            progress,
        )

    def sample_size(self, validation: Validation) -> SampleSize:
        r_squared = validation.estimates[COX_SNELL.name].value
        n_terms, observed = len(self.model.names), self.data.observed
        return observed.family.sample_size(observed, n_terms, r_squared, self.horizon)


def analyse(source: Source, settings: Settings, progress: Progress = no_progress) -> Analysis:
    with one_thread():
        fits = run_fit(build_design(source.table, settings.columns), settings, progress)
    return Analysis(source, settings, fits)

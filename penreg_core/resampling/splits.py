"""Each fold's training problem and held-out error, by the cheapest exact route."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain, count
from typing import Any, NamedTuple, cast

import numpy as np

from penreg_core.common import Floats, Ints, Progress, no_progress, portion
from penreg_core.errors import InputError
from penreg_core.outcomes.measures import scores_over
from penreg_core.parallel import threaded_map
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.dataset import Dataset, Steps
from penreg_core.problems.standardise import (
    Moments,
    Standardised,
    from_rows,
    on_demand,
    standardise,
)
from penreg_core.resampling.folds import Folds, other_rows
from penreg_core.resampling.together import (
    MOST_TOGETHER,
    can_go_together,
    fold_set,
    guess_together,
    has_every_level,
    learn,
)
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.quadratic import Quadratic
from penreg_core.solvers.least_squares.whole_path import Solution
from penreg_core.solvers.working_set import Sparse
from penreg_core.tables.design.imputation import MeanFill

_STORED_CELLS = 2**23


class Split(NamedTuple):
    training: Standardised
    error: Callable[[Solution], Floats]  # the held-out mean squared error or deviance at each λ
    held_out: Ints
    steps: Steps


class Splits:
    """The splits of a data set, made one at a time so that memory does not grow with the folds.

    For tall data one pass gives each fold's cross-products, and a training set's are the total
    minus its fold's.
    """

    def __init__(self, data: Dataset, folds: Folds, is_inner: bool = False) -> None:
        self.data = data
        self.is_inner = is_inner  # within an outer fold, whose fits only predict and are not shown
        n_rows, n_features = data.X.shape
        weights = data.row_weights
        self.folds = [[rows for rows in repeat if weights[rows].any()] for repeat in folds]
        if min(map(len, self.folds)) < 2:
            raise InputError("All the rows with a weight above zero fell in one fold.")
        self.shares = [
            np.array([weights[rows].sum() for rows in repeat]) / weights.sum()
            for repeat in self.folds
        ]
        self.count = sum(map(len, self.folds))
        self.training_rows = n_rows - max(rows.size for repeat in folds for rows in repeat)

        self._moments: Moments | None = None
        self.prepared, self.steps = data.prepared()
        self._expanded: dict[Penalty, Splits] = {}
        self._stored: list[Floats] = []
        is_plain = not data.expansion and (
            not data.preparation or data.preparation.only_fills_means
        )
        if data.family.is_linear and is_plain and n_features < self.training_rows:
            self._moments = Moments(data, self.prepared if data.learns else None)
            everything = np.arange(n_rows)
            if len(self.folds[0]) * n_features**2 <= max(data.X.size, _STORED_CELLS):
                self._stored = [self._moments.of(rows) for rows in self.folds[0]]
                self._total = sum(self._stored[1:], self._stored[0])
            else:
                self._total = self._moments.of(everything)
            self.whole = self._moments.standardise(self._total, self._total, everything[:0])
        else:
            self.whole = standardise(self.prepared)
            self.lighten()

    @property
    def cells(self) -> int:
        """How much a pass over a fold's data takes."""
        loss = self.whole.loss
        if isinstance(loss, Quadratic):
            return self.prepared.X.size
        return loss.columns.size * loss.likelihood.n_classes

    def lighten(self) -> None:
        """Let go of large, wide data's scaled copy and its decomposition, until they are needed."""
        loss, prepared = self.whole.loss, self.prepared
        if isinstance(loss, Quadratic) and not self._moments and prepared.X.size > _STORED_CELLS:
            again = on_demand(lambda: cast(Quadratic, standardise(prepared).loss).load_rows())
            self.whole = replace(self.whole, loss=replace(loss, load_rows=again))

    def for_penalty(self, penalty: Penalty) -> Splits:
        """The same folds, of the data as a penalty with columns of its own wants them."""
        data = penalty.dataset(self.data)
        if data is not self.data and penalty not in self._expanded:
            self._expanded[penalty] = Splits(data, self.folds, self.is_inner)
        return self if data is self.data else self._expanded[penalty]

    def __iter__(self) -> Iterator[Split]:
        return map(self._split, count(), chain(*self.folds))

    def for_paths(
        self, paths: Sequence[tuple[Penalty, Floats]], progress: Progress
    ) -> Iterator[list[Callable[[], Split]]]:
        """Batches of splits to make, with first guesses at these paths where folds can find them
        together."""
        wanted = {
            step.path_key(lambdas): (step, lambdas)
            for penalty, lambdas in paths
            if (step := penalty.first_step) and (np.diff(lambdas) < 0).all()
        }
        is_suited = wanted and can_go_together(self.whole, self.data)
        if not (is_suited and has_every_level(self.data, list(chain(*self.folds)))):
            yield [partial(self._split, *each) for each in enumerate(chain(*self.folds))]
            return
        batches = [
            list(batch)
            for repeat in self.folds
            for batch in batched(repeat, MOST_TOGETHER, strict=False)
        ]
        for number, batch in enumerate(batches):
            share = portion(progress, number / len(batches), (number + 1) / len(batches))
            yield self._together(batch, wanted, share, has_whole=number == 0)

    def _together(
        self,
        batch: list[Ints],
        wanted: dict[Hashable, tuple[Penalty, Floats]],
        progress: Progress,
        has_whole: bool,
    ) -> list[Callable[[], Split]]:
        folds = fold_set(self.whole, self.data, [*batch, batch[0][:0]] if has_whole else batch)
        memos: list[dict[Hashable, Any]] = [{} for _ in batch]
        guesses: list[dict[Hashable, Sparse]] = [*({} for _ in batch), self.whole.guesses]
        adaptive: dict[Hashable, tuple[Penalty, list[Any]]] = {
            key: (penalty, []) for key, (penalty, _) in wanted.items() if penalty.weights_key
        }
        for held_out, memo in zip(batch if adaptive else (), memos, strict=False):
            training = replace(self._split(0, held_out).training, memo=memo)
            for penalty, learnt in adaptive.values():
                learnt.append(learn(penalty, training))

        def follow(key: Hashable) -> list[Sparse]:
            penalty, lambdas = wanted[key]
            learnt = [*(adaptive[key][1] if key in adaptive else ()), learn(penalty, self.whole)]
            found = guess_together(folds, self.whole, penalty, lambdas, learnt, progress) or []
            # On wide data a concave path can branch on rounding error: the one shown goes alone.
            is_wide = 2 * len(folds.columns) > folds.columns.shape[1]
            return found[: len(batch)] if penalty.shape.concavity and is_wide else found

        paths = threaded_map(follow, list(wanted), self.cells)
        for done, (key, found) in enumerate(zip(wanted, paths, strict=True), start=1):
            progress(0.7 * done / len(wanted))
            for own, guess in zip(guesses, found, strict=False):
                own[key] = guess
        return [partial(self._guided, *each) for each in zip(batch, guesses, memos, strict=False)]

    def _guided(
        self, held_out: Ints, guesses: dict[Hashable, Sparse], memo: dict[Hashable, Any]
    ) -> Split:
        split = self._split(0, held_out)
        # A copy, so that what the fold comes to remember goes when the fold does.
        return split._replace(training=replace(split.training, guesses=guesses, memo=dict(memo)))

    def scores(
        self, penalty: Penalty, strength: float, progress: Progress = no_progress
    ) -> dict[str, float]:
        """AUC and the like, at one λ."""
        if not self.data.family.scores:
            return {}
        folds, links = [], []
        for number, (training, _, held_out, steps) in enumerate(self):
            progress(number / self.count)
            solution = penalty.solve(training, np.array([strength]))
            folds.append(held_out)
            links.append(training.linear_predictor(steps(self.data.X[held_out]), solution)[0])
        return scores_over(self.data.observed, folds, links)

    def _split(self, number: int, held_out: Ints) -> Split:
        steps = self.steps
        if self._moments:
            products = (
                self._stored[number] if number < len(self._stored) else self._moments.of(held_out)
            )
            rest = self._total - products
            training = self._moments.standardise(rest, self._total, held_out)
            if self.data.learns:
                products, steps = (
                    self._moments.fill(products, rest),
                    Steps(MeanFill(training.means)),
                )
            return Split(
                training,
                partial(self._moment_error, training, held_out, products, steps),
                held_out,
                steps,
            )
        kept = other_rows(held_out, len(self.data.y))
        if self.data.learns:
            prepared, steps = self.data.take(kept).prepared()
            training = standardise(prepared)
            if not self.data.expansion:
                training = replace(training, parent=self.whole)
        else:
            training = from_rows(self.data, kept, self.whole)
        return Split(training, self._row_error(training, held_out, steps), held_out, steps)

    def _row_error(
        self, training: Standardised, held_out: Ints, steps: Steps
    ) -> Callable[[Solution], Floats]:
        family, observed = self.data.family, self.data.observed
        X = steps(self.data.X[family.rows_to_predict(held_out)])
        return lambda solution: family.held_out_error(
            observed, held_out, training.linear_predictor(X, solution)
        )

    def _moment_error(
        self,
        training: Standardised,
        held_out: Ints,
        products: Floats,
        steps: Steps,
        solution: Solution,
    ) -> Floats:
        assert self._moments is not None
        if held_out.size > solution.coef.shape[1]:
            shift = self._moments.shift
            offsets, outcome_offset = training.means - shift[:-1], training.baseline - shift[-1]
            error = _quadratic_error(
                products, solution.coef, training.inverse_sd, offsets, outcome_offset
            )
            if error.size:
                return error
        return self._row_error(training, held_out, steps)(solution)


@compiled
def _quadratic_error(
    products: Floats, coef: Floats, inverse_sd: Floats, offsets: Floats, outcome_offset: float
) -> Floats:
    """Mean squared error from a fold's cross-products; empty if cancellation would spoil it."""
    n_lambdas, n_features = coef.shape
    contrast = np.empty((n_lambdas, n_features + 2))
    for step in range(n_lambdas):
        constant = outcome_offset
        for j in range(n_features):
            contrast[step, j] = coef[step, j] * inverse_sd[j]
            constant -= contrast[step, j] * offsets[j]
        contrast[step, n_features] = -1.0
        contrast[step, n_features + 1] = constant
    mixed = np.dot(contrast, products)
    error = np.empty(n_lambdas)
    for step in range(n_lambdas):
        total, magnitude = 0.0, 0.0
        for j in range(n_features + 2):
            total += mixed[step, j] * contrast[step, j]
            magnitude += products[j, j] * contrast[step, j] ** 2
        if total < 1e-5 * magnitude:
            return error[:0]
        error[step] = total / products[-1, -1]
    return error

"""Chooses the regularisation and the resampling on validation rows, calibrates, and fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from triage.compiled import Flags, Floats, Hashes, Ints
from triage.features.strings import mixed
from triage.model import calibration, resampling, scaling
from triage.model.batch import BatchSolver
from triage.model.card import Calibration, Choices, Trial
from triage.model.examples import Examples
from triage.model.fits import Fit, Problem, as_head
from triage.model.head import Head, sigmoid
from triage.model.minibatch import MiniBatchSolver
from triage.parallel import in_threads
from triage.progress import Report
from triage.settings import Training

FOLDS = 5
NO_FOLD = -1
Choice = tuple[float, str]  # c, and the resampling
FIRST_C, C_FACTOR, MOST_C_STEPS = 3.0, 3.0, 5
LEAST_GAIN = 0.001  # the share of the loss that a choice must save
NO_LOSS = 0.0001  # an absolute saving besides, or separable classes would never end the search
BALANCED = 0.4  # from this share of the rarer end on, resampling would change next to nothing
# Sizes, in feature ids unless they say rows.
TUNING_IDS = 10_000_000  # that each choice is tried on, over all its folds
TUNING_ROWS = 100_000
LEAST_EPOCHS, ENOUGH_STEP_ROWS = 2, 600_000  # the mini-batch rate has decayed after so many
MEMORY_IDS = 40_000_000
BATCH_IDS, BATCH_ROWS, ADAM_ROWS = 20_000_000, 150_000, 15_000
ENOUGH_ROWS, ENOUGH_OF_EACH = 10_000, 500  # validation rows, past which no more folds are fitted


@dataclass(frozen=True)
class Labels:
    keys: Hashes  # of the contents
    grades: Floats
    weights: Floats  # in calibrating and judging; 0 for a row that only fits weights

    @property
    def folds(self) -> Ints:
        """Fixed by the content alone, so copies stay together and models stay comparable."""
        return (self.keys % np.uint64(FOLDS)).astype(np.int64)


@dataclass(frozen=True)
class Trained:
    head: Head
    scores: Floats  # of each row, by a fit that never saw it; NaN where there is none
    choices: Choices
    trial: Head  # fitted without the rows `unseen`
    unseen: Flags


class Solver(Protocol):
    def fit(self, problem: Problem, held_out: Flags, epochs: int | None = None) -> Fit: ...


def _solver_name(asked: str, size: int, rows: int) -> str:
    """Adam needs many rows to do as well as the batch solver, which needs them all in memory."""
    slow = rows > BATCH_ROWS or (size > BATCH_IDS and rows > ADAM_ROWS) or size > 2 * BATCH_IDS
    return asked if asked != "auto" else "adam" if slow else "batch"


class _Trials:
    """Fits on all folds but one, and remembers the results."""

    def __init__(
        self, examples: Examples, labels: Labels, rows: Flags, solver: str, seed: int
    ) -> None:
        self.examples, self.labels, self.rows, self.seed = examples, labels, rows, seed
        self.solver: Solver = BatchSolver() if solver == "batch" else MiniBatchSolver(solver)
        self.folds = labels.folds
        self.first_fold = int(self.folds[self.held_out(range(FOLDS))].min())
        self._scalings: dict[tuple[str, int], scaling.Scaling] = {}
        self._fits: dict[tuple[float, str, int], Fit] = {}

    def problem(self, c: float, method: str, fold: int) -> Problem:
        grades = self.labels.grades
        repeats = resampling.repeats(method, grades, self.rows & (self.folds != fold), self.seed)
        key = (method, fold)
        if key not in self._scalings:
            self._scalings[key] = scaling.fit(self.examples, grades, repeats)
        return Problem(
            self.examples, grades, self.labels.weights, repeats, self._scalings[key], c, self.seed
        )

    def held_out(self, folds: Sequence[int]) -> Flags:
        return self.rows & np.isin(self.folds, folds) & (self.labels.weights > 0)

    def enough_folds(self, most: int) -> list[int]:
        """The folds to validate on: `most`, fewer if they are large, or more if those have too
        few good or bad rows."""
        for count in range(1, FOLDS + 1):
            grades = self.labels.grades[self.held_out(range(count))]
            fewest = min((grades == 0).sum(), (grades == 1).sum())
            plenty = len(grades) >= ENOUGH_ROWS and fewest >= ENOUGH_OF_EACH
            if plenty or (count >= most and fewest >= ENOUGH_OF_EACH / 5):
                break
        return self.used_folds(count)

    def used_folds(self, count: int) -> list[int]:
        return [fold for fold in range(count) if self.held_out([fold]).any()]

    def fit(self, c: float, method: str, fold: int, epochs: int | None = None) -> Fit:
        if (c, method, fold) not in self._fits:
            fit = self.solver.fit(self.problem(c, method, fold), self.held_out([fold]), epochs)
            is_kept = fold == self.first_fold
            self._fits[c, method, fold] = (
                fit if is_kept else replace(fit, weights=fit.weights[:0].copy())
            )
        return self._fits[c, method, fold]

    def fit_all(self, choices: Sequence[Choice], folds: Sequence[int]) -> list[Fit]:
        jobs = [(*choice, fold) for fold in folds for choice in choices]
        return list(in_threads(lambda job: self.fit(*job), jobs))

    def logits(self, c: float, method: str, folds: Sequence[int]) -> Floats:
        out = np.full(len(self.rows), np.nan)
        for fold in folds:
            out[self.held_out([fold])] = self.fit(c, method, fold).held_out
        return out

    def losses(self, choices: Sequence[Choice], folds: Sequence[int]) -> list[float]:
        self.fit_all(choices, folds)
        judged = self.held_out(folds)
        truth = self.labels.grades[judged], self.labels.weights[judged]
        return [
            calibration.calibrated_loss(self.logits(*one, folds)[judged], *truth) for one in choices
        ]


def _search(losses: Callable[[list[Choice]], list[float]], methods: Sequence[str]) -> Choice:
    """Walk c up or down while the loss falls, then try the other resamplings at that c."""

    def best_of(present: Choice, others: list[Choice]) -> Choice:
        own, *theirs = losses([present, *others])
        gains = min(theirs, default=own) < own * (1 - LEAST_GAIN) - NO_LOSS
        return others[int(np.argmin(theirs))] if gains else present

    best = FIRST_C, methods[0]
    for factor in (C_FACTOR, 1 / C_FACTOR):
        for _ in range(MOST_C_STEPS):
            before, best = best, best_of(best, [(best[0] * factor, best[1])])
            if best == before:
                break
        if best[0] != FIRST_C:
            break
    return best_of(best, [(best[0], method) for method in methods[1:]])


def _methods(labels: Labels, asked: str) -> list[str]:
    good, bad = (labels.grades == 1).sum(), (labels.grades == 0).sum()
    if asked != "auto":
        return [asked]
    return ["none"] if min(good, bad) >= BALANCED * (good + bad) else ["none", "up", "down"]


def _tuning_rows(examples: Examples, labels: Labels, seed: int) -> Flags:
    """All rows, or a sample of a large set that still has enough of each grade to judge by."""
    share = min(TUNING_IDS / examples.sizes.sum(), TUNING_ROWS / len(labels.grades))
    judges = [(labels.weights > 0) & (labels.grades == grade) for grade in (0, 1)]
    if share > 0.4:
        return np.ones(len(labels.grades), bool)
    draws = mixed(labels.keys, seed + 1) / 2.0**64
    rows = draws < share
    for judge in judges:
        rows |= judge & (draws < ENOUGH_OF_EACH / max(judge.sum(), 1))
    return rows


def train(
    examples: Examples,
    labels: Labels,
    options: Training,
    report: Report,
    *,
    every_fold: bool = False,
) -> Trained:
    """With `every_fold`, even a large set has a score for each row."""
    size, everything = int(examples.sizes.sum()), np.ones(len(labels.grades), bool)
    solver = _solver_name(options.solver, size, len(everything))
    if solver == "batch" or size <= MEMORY_IDS:
        examples = examples.in_memory()
    trials = tuning = _Trials(examples, labels, everything, solver, options.seed)
    sample = _tuning_rows(examples, labels, options.seed)
    if not sample.all():
        tuning = _Trials(examples.in_memory(sample), labels, sample, solver, options.seed)
    tuning_folds = tuning.enough_folds(TUNING_IDS // size)
    tried: dict[Choice, float] = {}

    def losses(choices: list[Choice]) -> list[float]:
        if new := [choice for choice in choices if choice not in tried]:
            tried.update(zip(new, tuning.losses(new, tuning_folds), strict=True))
            report(0.6 * (1 - 0.7 ** len(tried)))
        return [tried[choice] for choice in choices]

    c, method = _search(losses, _methods(labels, options.resampling))
    # Early stopping on the tuning rows sets the epochs, so the last fits can run side by side.
    epochs = int(np.median([fit.epochs for fit in tuning.fit_all([(c, method)], tuning_folds)]))
    epochs = min(epochs, max(LEAST_EPOCHS, round(ENOUGH_STEP_ROWS / len(everything))))
    folds = trials.used_folds(FOLDS) if every_fold else trials.enough_folds(FOLDS)

    def last_fit(fold: int) -> Fit:
        if fold == NO_FOLD:
            return trials.solver.fit(trials.problem(c, method, fold), ~everything, epochs)
        return trials.fit(c, method, fold, epochs)

    final, *fits = in_threads(last_fit, [NO_FOLD, *folds])
    logits, judged = trials.logits(c, method, folds), trials.held_out(folds)
    slope, offset = calibration.calibrate(
        logits[judged], labels.grades[judged], labels.weights[judged]
    )
    problem = trials.problem(c, method, NO_FOLD)
    scores = np.full(len(logits), np.nan)
    scores[judged] = sigmoid(slope * logits[judged] + offset)
    choices = Choices(
        solver=solver,
        c=c,
        resampling=method,
        seed=options.seed,
        subwords=examples.subwords,
        validation_folds=len(folds),
        calibration=Calibration(slope=slope, offset=offset),
        tried=[Trial(c=c, resampling=how, log_loss=loss) for (c, how), loss in tried.items()],
        epochs=epochs,
        losses=fits[0].losses,
    )
    trial = as_head(trials.problem(c, method, folds[0]), fits[0].weights, slope, offset)
    head = as_head(problem, final.weights, slope, offset)
    return Trained(head, scores, choices, trial, trials.held_out(folds[:1]))

"""Learning curves, scored on held-out runs: Figures 1 and 2 of Johnson 2024."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from alloyloop.science.deposition import model
from alloyloop.science.deposition.chamber import Gun, Run
from alloyloop.science.deposition.dials import Dials, target_fractions
from alloyloop.science.deposition.paper import forests
from alloyloop.science.deposition.paper.table import MAX_RUNS, comparable, outputs
from alloyloop.science.deposition.protocol import ChamberModel

TREES = 10  # in each of the ten forests: a curve needs hundreds of committees
MIN_HELD_OUT = 4
MAX_LEARNED = 100  # runs from the pool, and as many simpler ones


@dataclass(frozen=True)
class LearningTask:
    """Learn from all runs that are `given` and some of the `pool`; predict the rest of the pool."""

    given: list[Run]
    pool: list[Run]

    def sizes(self, count: int = 5) -> list[int]:
        """Up to `count` numbers of runs to learn from, always leaving some to be scored."""
        largest = min(len(self.pool) - MIN_HELD_OUT, round(0.75 * len(self.pool)), MAX_LEARNED)
        if largest < 3:
            return []
        return sorted({round(size) for size in np.geomspace(2, largest, count)})


@dataclass(frozen=True)
class LearningCurve:
    """The mean error after each number of runs, and its spread over the random splits."""

    runs: list[int]
    error_at_percent: list[float]
    sd_at_percent: list[float]

    @classmethod
    def of(cls, sizes: Sequence[int], errors: Sequence[Sequence[float]]) -> Self:
        """From each split's error at each size."""
        return cls(list(sizes), np.mean(errors, axis=0).tolist(), np.std(errors, axis=0).tolist())


def whole_log(guns: Sequence[Gun], runs: Sequence[Run]) -> LearningTask:
    """One-gun runs are given, since anyone can predict them."""
    by_order = _by_order(guns, runs)
    return LearningTask(by_order.pop(1, []), [run for alike in by_order.values() for run in alike])


def highest_order(
    guns: Sequence[Gun], runs: Sequence[Run]
) -> tuple[int, LearningTask, LearningTask] | None:
    """The most complex films that there are enough of, without and with the simpler ones given."""
    by_order = _by_order(guns, runs)
    for order in sorted(by_order, reverse=True):
        plain = LearningTask(by_order.get(1, []), by_order[order])
        simpler = [run for lower, alike in by_order.items() if 1 < lower < order for run in alike]
        if simpler and plain.sizes():
            return order, plain, LearningTask(plain.given + simpler[-MAX_LEARNED:], plain.pool)
    return None


def learning_curve(
    guns: Sequence[Gun], task: LearningTask, kind: str, sizes: Sequence[int], seeds: Sequence[int]
) -> LearningCurve:
    return LearningCurve.of(sizes, [split_errors(guns, task, kind, sizes, seed) for seed in seeds])


def split_errors(
    guns: Sequence[Gun], task: LearningTask, kind: str, sizes: Sequence[int], seed: int
) -> list[float]:
    """Shuffle the pool. For each size, learn from that many of its runs and score on the rest."""
    mixed = [task.pool[i] for i in np.random.default_rng(seed).permutation(len(task.pool))]
    return [error(quick_fit(guns, task.given + mixed[:size], kind), mixed[size:]) for size in sizes]


def quick_fit(guns: Sequence[Gun], runs: Sequence[Run], kind: str) -> ChamberModel:
    if kind == "forests":
        return replace(forests.REGRESSION, train=partial(forests.train, trees=TREES)).fit(
            guns, runs
        )
    return model.fit(guns, runs, kind=kind)


def error(fitted: ChamberModel, runs: Sequence[Run]) -> float:
    """The mean absolute error in at.%, over the elements that were expected or found."""
    dials, measured = Dials.of_runs(fitted.guns, runs), outputs(fitted.guns, runs)
    present = (dials.lit @ target_fractions(fitted.guns) > 0) | (measured > 0)
    return float(np.mean(np.abs(fitted.films(dials) - measured).sum(axis=1) / present.sum(axis=1)))


def _by_order(guns: Sequence[Gun], runs: Sequence[Run]) -> dict[int, list[Run]]:
    """The newest runs, by the number of guns lit."""
    result: dict[int, list[Run]] = {}
    for run in comparable(guns, runs)[-MAX_RUNS:]:
        result.setdefault(sum(s.power_w > 0 for s in run.settings.values()), []).append(run)
    return result

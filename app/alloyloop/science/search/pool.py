"""Finding the best open point without scoring them all."""

from collections.abc import Callable, Iterator

import numpy as np

from alloyloop.science import gaussian_process as gp
from alloyloop.science.search.grid import Grid, distinct_rows, row_keys
from alloyloop.science.search.space import Space

Score = Callable[[np.ndarray], np.ndarray]
Filter = Callable[[np.ndarray], np.ndarray]  # says which compositions may be picked

SAMPLE_SIZE = 4000
_SURROUNDED = 60
_MAX_SURROUNDING = 6000
_SHORTLIST = 400
# Hill climbs start 15% of the range apart for broad peaks (nine of them), and 4% for narrow ones.
_STARTS = {0.15: 9, 0.04: 5}
MIN_RISE = 1e-3  # a climb stops when a step gains less than this share of its score
_MAX_DRAWS = 10


class Pool:
    """Points that can still be picked: all of a listed space, or a sample of a large one.

    Two points are twins if no column differs by more than its `spacing`. A twin of a point that
    was taken or is to be avoided is passed over. If nothing else is left, the spacing is halved.
    """

    def __init__(
        self,
        space: Space,
        closed: np.ndarray,
        avoided: np.ndarray,
        spacing: np.ndarray,
        allowed: Filter | None,
        rng: np.random.Generator,
    ) -> None:
        self._space, self._allowed, self._spacing = space, allowed, spacing
        self._closed = set(row_keys(space.matching(np.vstack([closed, avoided]))).tolist())
        self._avoided, self._held = avoided, set[bytes]()
        self.rows, self._upper_bounds, self._free = closed[:0], np.empty(0), np.empty(0, bool)
        for _ in range(1 if space.is_listed else _MAX_DRAWS):  # a narrow filter needs more draws
            self._add(space.sample(SAMPLE_SIZE, rng))
            if len(self.rows) > SAMPLE_SIZE / 8:
                break
        # Distances count each element by the widest one's range, and each condition by its own.
        spans = np.where(space.categorical, 1, space.spans)
        spans[: space.elements] = spans[: space.elements].max()
        self._units = np.where(spans > 0, spans, np.inf)

    def has_any(self) -> bool:
        """Whether a point is left. It halves the spacing as often as that takes."""
        while len(self.rows) and not self._free.any():
            self._spacing = self._spacing / 2 if self._spacing.max() > 1e-3 else -self._units
            self._free = ~self._are_twins(self.rows, self._avoided)
        return bool(len(self.rows))

    def add_around(self, points: np.ndarray, score: Score) -> None:
        """Put in the surroundings of the most promising of these points. Late in a search the
        peaks lie beside its best results, and are too narrow for a sample to hit."""
        if not self._space.is_listed:
            known = distinct_rows(self._space.nearest(points[-SAMPLE_SIZE:]))
            known = known[self._space.contains(known)]
            best = known[np.argsort(-score(known))[:_SURROUNDED]]
            beside, origin = self._space.neighbours(best)
            self._add(np.vstack([best, beside[np.argsort(origin)[:_MAX_SURROUNDING]]]))

    def take(self, point: np.ndarray) -> np.ndarray:
        key = row_keys(point[None])
        self._closed.add(key.item())
        self._avoided = np.vstack([self._avoided, point])
        others = row_keys(self.rows) != key
        self.rows, self._upper_bounds = self.rows[others], self._upper_bounds[others]
        self._free = self._free[others] & ~self._are_twins(self.rows, point[None])
        return point

    def uniform(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Open points at random, without the pool's leaning to the edges."""
        drawn = self._space.uniform(SAMPLE_SIZE, rng)
        drawn = drawn[self._are_open(drawn)]
        return rng.permutation(drawn if len(drawn) >= count else self.rows)[:count]

    def space_filling(self, tried: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """A greedy maximin design: the middle, then always the point farthest from all tried.

        Distance counts double for the equiatomic alloys of Scheffé's simplex-centroid design, or
        the pure elements would come first. benchmarks/search_first_round.py compares other designs.
        """
        space, elements = self._space, self._space.elements
        centres = space.base.centres() if isinstance(space.base, Grid) else self.rows[:0, :elements]
        alloys = row_keys(centres[np.count_nonzero(centres, axis=1) > 1])
        for _ in range(count):
            if not self.has_any():
                return
            rows = self.rows[self._free]
            at = self._scaled(rows)
            if len(tried):
                gaps = gp.squared_distances(at, self._scaled(tried[-500:]))
                gap = gaps.min(axis=1) + 1e-3 * gaps.mean(axis=1)  # the mean breaks ties
                is_alloy = np.isin(row_keys(rows[:, :elements]), alloys)
                choice = (gap * np.where(is_alloy, 4, 1)).argmax()
            else:
                choice = np.linalg.norm(at - at.mean(axis=0), axis=1).argmin()
            tried = np.vstack([tried, rows[choice]])
            yield self.take(rows[choice])

    def forget_scores(self) -> None:
        self._upper_bounds[:] = np.inf

    def best(self, score: Score) -> np.ndarray:
        """The open point that scores highest. `has_any` must hold.

        Until `forget_scores`, no call may score a point higher than an earlier call did. Old
        scores are then upper bounds, and only the top needs scoring again (lazy greedy).
        """
        bounds, free = self._upper_bounds, np.flatnonzero(self._free)
        free = free[np.argsort(-bounds[free])]
        fresh = max(_SHORTLIST, int(np.isinf(bounds[free]).sum()))
        bounds[free[:fresh]] = score(self.rows[free[:fresh]])
        if len(due := free[fresh:][bounds[free[fresh:]] > bounds[free[:fresh]].max()]):
            bounds[due] = score(self.rows[due])
        top = free[: fresh + len(due)]
        top = top[np.argsort(-bounds[top])[:_SHORTLIST]]
        if self._space.is_listed:
            return self.rows[top[0]]
        at = self._scaled(self.rows[top])
        starts = top[np.unique([i for apart in _STARTS.items() for i in _spaced(at, *apart)])]
        peaks, heights = self._climb(self.rows[starts], self._upper_bounds[starts], score)
        self._add(peaks)
        return peaks[heights.argmax()]

    def _add(self, points: np.ndarray) -> None:
        points = distinct_rows(points)
        keys = row_keys(points).tolist()
        new = points[[key not in self._held for key in keys]]
        new = new[self._are_open(new)]
        self._held.update(keys)
        self.rows = np.vstack([self.rows, new])
        self._upper_bounds = np.r_[self._upper_bounds, np.full(len(new), np.inf)]
        self._free = np.r_[self._free, ~self._are_twins(new, self._avoided)]

    def _climb(
        self, rows: np.ndarray, heights: np.ndarray, score: Score
    ) -> tuple[np.ndarray, np.ndarray]:
        """Steepest ascent from each row, over the space's neighbours. After two steps, only the
        better half of the climbers goes on each time (successive halving)."""
        climbing, step = np.arange(len(rows)), 0
        while len(climbing):
            steps, origin = self._space.neighbours(rows[climbing])
            scores, climber = score(steps), climbing[origin]
            up = np.flatnonzero(scores > heights[climber] + MIN_RISE * abs(heights[climber]))
            up = up[~self._are_twins(steps[up], self._avoided)]
            up = up[self._are_open(steps[up])]
            up = up[np.argsort(-scores[up])]
            climbing, steepest = np.unique(climber[up], return_index=True)
            rows[climbing], heights[climbing] = steps[up[steepest]], scores[up[steepest]]
            if (step := step + 1) >= 2:
                climbing = climbing[np.argsort(-heights[climbing])[: len(climbing) // 2 + 1]]
        return rows, heights

    def _are_open(self, rows: np.ndarray) -> np.ndarray:
        is_open = np.array([key not in self._closed for key in row_keys(rows).tolist()], dtype=bool)
        if self._allowed and len(rows):
            is_open &= self._allowed(rows[:, : self._space.elements])
        return is_open

    def _are_twins(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        near = np.ones((len(others), len(rows)), dtype=bool)
        for column in np.flatnonzero(self._space.searched):
            ours, theirs = rows[:, column], others[:, column, None]
            near &= abs(ours - theirs) <= self._spacing[column] + 1e-9
        return np.asarray(near.any(axis=0))

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        """Coordinates for distances. Any two choices of a condition are equally far apart."""
        choices = self._space.categorical & self._space.searched
        columns = [np.nan_to_num(rows / self._units)[:, ~self._space.categorical]]
        for column in np.flatnonzero(choices):
            low, high = self._space.ranges[:, column]
            columns.append(0.5 * (rows[:, column, None] == np.arange(low, high + 1)))
        return np.hstack(columns)


def _spaced(rows: np.ndarray, apart: float, count: int) -> list[int]:
    """The first rows that keep their distance from all chosen before them."""
    chosen: list[int] = []
    free = np.ones(len(rows), dtype=bool)
    while free.any() and len(chosen) < count:
        chosen.append(int(free.argmax()))
        free &= abs(rows - rows[chosen[-1]]).max(axis=1) >= apart
    return chosen

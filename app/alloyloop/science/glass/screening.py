"""Rank ternaries by how much of each is a likely glass that nobody has made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from alloyloop.science.composition import Composition
from alloyloop.science.glass.alloys import Alloys, System, distance_to, grid, indices
from alloyloop.science.glass.evidence import Evidence, Outcome
from alloyloop.science.glass.model import CHUNK, GlassModel
from alloyloop.science.glass.table import INDEX

# Ren 2018's cheap and harmless metals and metalloids.
PAPER_ELEMENTS = (
    *("B", "Mg", "Al", "Si", "Ca", "Sc", "Ti", "V", "Cr", "Mn", "Fe", "Co"),
    *("Ni", "Cu", "Zn", "Ge", "Sr", "Zr", "Nb", "Mo", "In", "Sn", "Ba", "Ta"),
)
COARSE_STEPS = 10
COARSE_MARGIN = 0.06  # 1/Å; about twice what a fifth of the paper's screen needed


@dataclass(frozen=True)
class ScreenedTernary:
    """Areas are shares of the ternary's interior grid points."""

    elements: System
    new_area: float  # likely, and away from every known glass
    likely_area: float
    even_odds_area: float
    best_at_percent: Composition | None  # the likeliest new alloy with at least even odds
    best_likelihood: float | None  # that alloy's chance of a glass
    far_from_known: bool
    best_amorphous: float | None = None  # and of being amorphous


def ternaries(elements: Sequence[str]) -> list[System]:
    return list(combinations(sorted(set(elements), key=INDEX.__getitem__), 3))


def interior_at_percent(step_at_percent: float) -> np.ndarray:
    steps = round(100 / step_at_percent)
    return grid(3, steps, interior=True) * 100 / steps


def spread_over(systems: Sequence[System], at_percent: np.ndarray) -> Alloys:
    """The same interior points in each of the `ternaries`, one system after another."""
    element = np.array([indices(system) for system in systems]).repeat(len(at_percent), axis=0)
    return Alloys(element, np.tile(at_percent / 100, (len(systems), 1)))


def known_glasses(model: GlassModel, *evidence: Evidence, outcome: Outcome = "glass") -> Alloys:
    """Reported and measured glasses. The prior keeps no rows, so its maps stand in for its own."""
    known = [results.alloys[results.labels(outcome) == 1] for results in evidence]
    if model.mapped:
        alloys = spread_over(model.mapped, interior_at_percent(2))
        known.append(alloys[model.likelihood(alloys, outcome) >= 0.5])
    return Alloys.joined(Alloys.of([]), *known)


def screen(
    model: GlassModel,
    systems: Sequence[System],
    known: Alloys,
    step_at_percent: float = 2,
    likelihood: float = 0.95,
    distance_at_percent: float = 10,
    outcome: Outcome = "glass",
) -> Iterator[ScreenedTernary]:
    """The screen of Ren et al. (2018): each system's result in turn.

    An interior grid point is likely above `likelihood`, and new if its L1 distance to every `known`
    glass is at least `distance_at_percent`. Only a few systems' alloys are held at a time.
    """
    points = interior_at_percent(step_at_percent)
    together, floor = max(1, 8 * CHUNK // len(points)), min(likelihood, 0.5)
    for start in range(0, len(systems), together):
        batch = systems[start : start + together]
        if (model.process, outcome, floor) == ("sputtering", "glass", 0.5):
            chances = _coarse_to_fine(model, batch, points)
        else:
            chances = model.likelihood(spread_over(batch, points), outcome, floor)
            chances = chances.reshape(len(batch), -1)
        new = chances.copy()
        for at in np.flatnonzero(chances.any(axis=1)).tolist():
            new[at] *= _is_new(batch[at], points, chances[at] > 0, known, distance_at_percent)
        best = new.argmax(axis=1)
        have_best = np.flatnonzero(new.max(axis=1) >= 0.5)
        of_best = model.predict(_alloys_at(batch, points, have_best, best[have_best]))
        both = dict(zip(have_best, np.c_[of_best.likelihood, of_best.amorphous], strict=True))
        far = model.far_from_known(spread_over(batch, np.full((1, 3), 100 / 3)))
        areas = np.mean([new > likelihood, chances > likelihood, chances >= 0.5], axis=2).T.tolist()
        for at, system in enumerate(batch):
            new_area, likely, even = areas[at]
            found = ScreenedTernary(system, new_area, likely, even, None, None, bool(far[at]))
            if at in both:
                found = replace(
                    found,
                    best_at_percent=dict(zip(system, points[best[at]].tolist(), strict=True)),
                    best_likelihood=float(both[at][0]),
                    best_amorphous=float(both[at][1]),
                )
            yield found


def ranked(results: Sequence[ScreenedTernary], outcome: Outcome = "glass") -> list[ScreenedTernary]:
    def key(ternary: ScreenedTernary) -> tuple[float, float, float]:
        best = ternary.best_likelihood if outcome == "glass" else ternary.best_amorphous
        return ternary.new_area, best or 0, ternary.even_odds_area

    return sorted(results, key=key, reverse=True)


def _alloys_at(
    systems: Sequence[System], at_percent: np.ndarray, system: np.ndarray, point: np.ndarray
) -> Alloys:
    return Alloys(np.array(list(map(indices, systems)))[system], at_percent[point] / 100)


def _coarse_to_fine(model: GlassModel, systems: Sequence[System], points: np.ndarray) -> np.ndarray:
    """The chances of a glass, as (systems, points), with 0 for most of those below a half.

    Nine alloys in ten are far from being a glass. So the width is predicted on a coarse grid first,
    and then only near coarse points that come close to the threshold, and next to any glass found.
    """
    from scipy.spatial import KDTree

    edge, width = points.min(), model.latent("glass")
    coarse = edge + grid(3, COARSE_STEPS) * (100 - 3 * edge) / COARSE_STEPS
    expected = width.mean(model.inputs(spread_over(systems, coarse))).reshape(len(systems), -1)
    is_close = expected > width.threshold - COARSE_MARGIN
    asked = is_close[:, KDTree(coarse).query(points, 3)[1]].any(axis=2)
    neighbours = KDTree(points).query(points, min(7, len(points)))[1]
    chances, done = np.zeros(asked.shape), np.zeros_like(asked)
    while asked.any():
        chances[asked] = model.likelihood(
            _alloys_at(systems, points, *np.nonzero(asked)), floor=0.5
        )
        done |= asked
        asked = (chances > 0)[:, neighbours].any(axis=2) & ~done
    return chances


def _is_new(
    system: System, points: np.ndarray, asked: np.ndarray, known: Alloys, distance: float
) -> np.ndarray:
    new = asked.copy()
    new[asked] = distance_to(known, system, points[asked], distance) >= distance - 1e-9
    return new

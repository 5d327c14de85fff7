"""What to make next: a balance of likely new glasses and of what would teach the model most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np

from alloyloop.science.composition import Composition
from alloyloop.science.glass import kernel
from alloyloop.science.glass.alloys import Alloys, System, distance_to, grid, indices
from alloyloop.science.glass.evidence import MIN_WAFER_SPOTS, Outcome, Process
from alloyloop.science.glass.kernel import Inputs
from alloyloop.science.glass.model import GlassModel
from alloyloop.science.glass.screening import interior_at_percent, spread_over, ternaries
from alloyloop.science.rows import Allowed, film_of

EXPLORE = 0.3  # the weight of exploration; picks then lie near 80% likelihood
MAX_CANDIDATES = 20_000
NEW_AT_PERCENT = 20  # a glass this far (L1) from anything made is a whole discovery
SAME_AT_PERCENT = 1
WAFER_STEP_AT_PERCENT = 12.5
SHARED_EDGE = 0.7  # what is left of a ternary's worth for each pick that shares an edge with it
_GRIDS_KEPT = 24  # each takes up to 6 MB


@dataclass(frozen=True)
class GlassPick:
    at_percent: Composition  # of a wafer, its centre
    chance: float  # of the outcome sought; of a wafer, the mean over its ternary
    mainly_explores: bool


def next_compositions(
    model: GlassModel,
    elements: Sequence[str],
    count: int,
    made: Alloys,
    pending: Alloys,
    explore: float = EXPLORE,
    allowed: Allowed | None = None,
    step_at_percent: float = 2,
    outcome: Outcome = "glass",
) -> list[GlassPick]:
    """Greedy batch selection on a grid in at.%, best first.

    The acquisition function is (1 - explore) p min(d / 20 at.%, 1) + explore u, for the likelihood
    p, the L1 distance d to the nearest alloy made, and the model's uncertainty u. The `pending`
    alloys and the earlier picks lower the variance as if they had been measured at their mean.
    """
    steps = round(100 / step_at_percent)
    points, inputs = _candidates(model.literature.log_odds, model.process, tuple(elements), steps)
    if allowed:
        kept = allowed(elements, points)
        points, inputs = points[kept], inputs[kept]
    if not len(points):
        return []
    if len(pending):
        inputs += model.inputs(pending)
    latent = model.latent(outcome)
    hyper = latent.hyper
    mean, variance, explained = latent.posterior.joint_moments(inputs, hyper)
    # The chance of an amorphous film takes in that of a glass, so it needs both processes.
    is_glass = outcome == "glass"
    likelihood = latent.chance(mean, variance) if is_glass else model.chance(inputs, outcome)
    gap = distance_to(Alloys.joined(made, pending), elements, points, NEW_AT_PERCENT)
    fantasies = np.zeros((len(inputs), 0))

    def fantasize(row: int) -> None:
        nonlocal variance, fantasies
        cross = kernel.covariance(inputs, inputs[row : row + 1], hyper)[:, 0]
        cross -= explained @ explained[row] + fantasies @ fantasies[row]
        column = cross / np.sqrt(variance[row] + hyper.noise**2)
        variance, fantasies = (
            np.maximum(variance - column**2, 0),
            np.column_stack([fantasies, column]),
        )

    for row in range(len(points), len(inputs)):
        fantasize(row)
    picks: list[GlassPick] = []
    while len(picks) < count and (gap > SAME_AT_PERCENT).any():
        exploitation = (1 - explore) * likelihood[: len(points)] * (gap / NEW_AT_PERCENT)
        exploration = explore * latent.uncertainty(likelihood, variance)[: len(points)]
        best = int(np.where(gap > SAME_AT_PERCENT, exploitation + exploration, -1).argmax())
        at_percent = film_of(points[best], elements)
        picks.append(
            GlassPick(
                at_percent, float(likelihood[best]), bool(exploration[best] > exploitation[best])
            )
        )
        fantasize(best)
        gap = np.minimum(gap, np.abs(points - points[best]).sum(axis=1))
    return picks


def next_wafers(
    model: GlassModel,
    elements: Sequence[str],
    count: int,
    made: Alloys,
    pending: Alloys,
    explore: float = EXPLORE,
    allowed: Allowed | None = None,
    outcome: Outcome = "glass",
) -> list[GlassPick]:
    """The ternaries to spread over a wafer, leaving out those that have been or are being."""
    taken = [system for system, _ in pending.without_traces().by_system()]
    mapped = [s for s, rows in made.without_traces().by_system() if len(rows) >= MIN_WAFER_SPOTS]
    systems = sorted(set(ternaries(elements)) - {*taken, *mapped, *model.mapped}, key=_order)
    if not systems:
        return []
    points = interior_at_percent(WAFER_STEP_AT_PERCENT)
    latent, inputs = model.latent(outcome), model.inputs(wafer_alloys(systems))
    likelihood = model.chance(inputs, outcome).reshape(len(systems), -1)
    variance = latent.moments(inputs)[1].reshape(len(systems), -1)
    feasible = np.array(
        [allowed(s, points) if allowed else np.ones(len(points), bool) for s in systems]
    )
    exploitation = (1 - explore) * likelihood * feasible
    exploration = explore * latent.uncertainty(likelihood, variance) * feasible
    discount = np.where(feasible.any(axis=1), 1.0, np.nan)
    picks: list[GlassPick] = []
    for system in taken:
        discount[_share_an_edge(systems, system)] *= SHARED_EDGE
    while len(picks) < count and not np.isnan(discount).all():
        best = int(np.nanargmax(discount * (exploitation + exploration).mean(axis=1)))
        centre = np.average(
            points, axis=0, weights=exploitation[best] + exploration[best] + 1e-9 * feasible[best]
        )
        nearest = np.where(feasible[best], np.abs(points - centre).sum(axis=1), np.inf).argmin()
        at_percent = dict(zip(systems[best], points[nearest].tolist(), strict=True))
        mainly_explores = bool(exploration[best].mean() > exploitation[best].mean())
        picks.append(GlassPick(at_percent, float(likelihood[best].mean()), mainly_explores))
        discount[_share_an_edge(systems, systems[best])] *= SHARED_EDGE
        discount[best] = np.nan
    return picks


def wafer_alloys(systems: Sequence[System]) -> Alloys:
    """The coarse grid that stands for a wafer of each ternary."""
    return spread_over(systems, interior_at_percent(WAFER_STEP_AT_PERCENT))


def _order(system: System) -> list[int]:
    return indices(system).tolist()


def _share_an_edge(systems: Sequence[System], other: System) -> np.ndarray:
    return np.array([len({*system} & {*other}) >= 2 for system in systems])


@lru_cache(maxsize=_GRIDS_KEPT)
def _candidates(
    log_odds: Callable[[Alloys, Process], np.ndarray],
    process: Process,
    elements: tuple[str, ...],
    steps: int,
) -> tuple[np.ndarray, Inputs]:
    """In at.%, and as the kernel reads them. No result changes them, so each round reuses them."""
    points = _grid(len(elements), steps)
    alloys = Alloys.from_rows(elements, points)
    return points, Inputs.of(alloys, log_odds(alloys, process))


def _grid(elements: int, steps: int) -> np.ndarray:
    """The whole grid in at.% or, where that is too large, the same random part of it each time."""
    if comb(steps + elements - 1, elements - 1) <= MAX_CANDIDATES:
        counts = grid(elements, steps)
    else:
        random = np.random.default_rng(0)
        shares = random.dirichlet(np.full(elements, min(1, 3 / elements)), MAX_CANDIDATES)
        counts = np.unique(random.multinomial(steps, shares), axis=0)
    return counts[counts.max(axis=1) < steps] * 100 / steps

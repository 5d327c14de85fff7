"""Which first round finds the best alloy soonest, wherever that alloy lies.

    python -m benchmarks.search_first_round

Every system is simulated and has five elements. Each family draws its systems at random, so the
best alloy moves. The figure is the number of films, in rounds of ten and stopped at 80, until one
is 95% of the way from the median alloy to the best, in the last objective.
"""

import numpy as np
import typer
from scipy.cluster.vq import kmeans2
from threadpoolctl import threadpool_limits

from alloyloop.science.practice_transport import ELEMENTS
from alloyloop.science.search.grid import Grid
from alloyloop.science.search.limits import Limits
from alloyloop.science.search.optimiser import Search, suggest
from alloyloop.science.search.results import Objective, Results
from alloyloop.science.search.space import Space

GRID = Grid(Limits(ELEMENTS), 1)
COARSE = np.vstack(list(Grid(Limits(ELEMENTS), 5).listed()))
PRESENT_AT_PERCENT = 10  # the best alloy's elements are those with at least this much


def peak(rng):
    """A Redlich-Kister background, and one peak at an alloy of two to five elements."""
    order = rng.integers(2, 6)
    top = rng.permutation(np.r_[rng.dirichlet([3] * order), np.zeros(5 - order)])
    own, pairs, width = rng.normal(0, 0.2, 5), rng.normal(0, 0.25, (5, 5)), rng.uniform(0.15, 0.35)

    def values(x):
        background = x @ own + ((x @ pairs) * x).sum(1)
        return np.c_[background + 1 / (1 + ((x - top) ** 2).sum(1) / width**2)]

    return values


def band(rng):
    """|SHC| and |SHA| of a rigid band, as in the practice lab, but with invented elements."""
    valence, radius = rng.choice([4, 5, 6], 5), rng.uniform(1.35, 1.6, 5)
    spin_orbit, width = rng.uniform(0.1, 1, 5), rng.uniform(0.3, 0.7)
    filling = rng.dirichlet([1] * 5) @ valence

    def values(x):
        def moment(quantity, order=2):
            return (x * (quantity - (x @ quantity)[:, None]) ** order).sum(1)

        resistivity = 0.3 + 22 * moment(valence) + 1500 * moment(radius) + 14 * moment(spin_orbit)
        intrinsic = (x @ spin_orbit) * (250 + 1750 / (1 + ((x @ valence - filling) / width) ** 2))
        skew = 2000 * moment(spin_orbit, 3) / (moment(spin_orbit) + 1e-4) / resistivity
        return abs(intrinsic - skew)[:, None] * np.c_[np.ones(len(x)), resistivity]

    return values


def disorder(rng):
    """A rule of mixtures, and the same times a Nordheim sum over the pairs of elements."""
    own, pairs = rng.lognormal(0, 0.6, 5), np.triu(rng.lognormal(0, 0.8, (5, 5)), 1)
    return lambda x: (x @ own)[:, None] * np.c_[np.ones(len(x)), 0.01 + ((x @ pairs) * x).sum(1)]


FAMILIES = peak, band, disorder


def picks(at_percent, values, seed):
    search = Search(Space(GRID), [Objective("max")] * values.shape[1])
    batch = suggest(search, Results.exact(at_percent, values), 10, seed=seed)
    return np.array([pick.point for pick in batch.picks])


DEFAULT = picks(np.empty((0, 5)), np.empty((0, 1)), 0)
DESIGNS = {
    "default": lambda rng: DEFAULT,
    "default, 15% nearer the middle": lambda rng: GRID.nearest(0.85 * DEFAULT + 3),
    "k-means of the interior": lambda rng: GRID.nearest(
        kmeans2(GRID.uniform(2000, rng), 10, minit="++", seed=rng)[0]
    ),
    "random": lambda rng: rng.permutation(GRID.uniform(50, rng))[:10],
}


def replay(design, family, seed):
    """The films needed, and how many elements the best alloy has."""
    rng = np.random.default_rng([FAMILIES.index(family), seed])
    values = family(rng)
    everywhere = values(COARSE / 100)[:, -1]
    goal = np.quantile(everywhere, [0.5, 1]) @ [0.05, 0.95]
    made = design(rng)
    while values(made / 100)[:, -1].max() < goal and len(made) < 80:
        made = np.vstack([made, picks(made, values(made / 100), seed)])
    return len(made), (COARSE[everywhere.argmax()] >= PRESENT_AT_PERCENT).sum()


def mean_of(needed):
    return f"{needed.mean():.1f} ± {needed.std() / np.sqrt(needed.size):.1f} ({needed.size})"


def main(runs: int = 100):
    for name, design in DESIGNS.items():
        replays = [[replay(design, family, seed) for seed in range(runs)] for family in FAMILIES]
        needed, elements = np.transpose(replays, (2, 0, 1))
        print(name)
        for family, own in zip(FAMILIES, needed, strict=True):
            print(f"  {family.__name__}: {mean_of(own)}")
        print(f"  best alloy of three to five elements: {mean_of(needed[elements >= 3])}")
        print(f"  all: {mean_of(needed)}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        typer.run(main)

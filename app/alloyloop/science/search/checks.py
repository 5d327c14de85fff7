"""How far a surrogate can be trusted, and whether to go on."""

from dataclasses import dataclass

import numpy as np

from alloyloop.science import gaussian_process as gp
from alloyloop.science.search.results import group_means, repeat_groups
from alloyloop.science.search.surrogate import Surrogate

MIN_GAIN, LARGE_GAIN = 0.02, 0.15  # of the hypervolume
MIN_R2 = 0.2
RESULTS_PER_DIMENSION = 4  # with fewer, a model cannot know what it has missed


@dataclass(frozen=True)
class HeldOut:
    """Each point predicted from all the others, with the kernel kept as fitted.

    `predicted` has value, low and high for each of the `points`. `r2` is on the robust scale: 1 is
    perfect, 0 no better than the mean. `coverage` is the share within the 90% interval.
    """

    points: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    r2: float
    coverage: float


def held_out(surrogate: Surrogate) -> HeldOut:
    """Leave-one-out in closed form. Repeats leave together, as their mean, or each would give
    its twin away."""
    group, weights = repeat_groups(surrogate.points), 1 / surrogate.noise
    means = group_means(surrogate.y[:, None], group, weights)[:, 0]
    points = surrogate.points[np.unique(group, return_index=True)[1]]
    features, prior_mean = surrogate.features(points)
    l_inverse = surrogate.kernel.l_inverse(features, 1 / np.bincount(group, weights))
    mean, variance = gp.leave_one_out(l_inverse, means - prior_mean)
    mean += prior_mean
    predicted = surrogate.interval(mean, np.sqrt(variance) * surrogate.widening)
    observed = surrogate.value_of(means)
    r2 = 1 - ((means - mean) ** 2).mean() / means.var() if means.var() > 1e-9 else 0
    inside = (predicted[:, 1] <= observed) & (observed <= predicted[:, 2])
    return HeldOut(points, observed, predicted, float(r2), float(inside.mean()))


def has_skill(surrogate: Surrogate) -> bool:
    return held_out(surrogate).r2 >= MIN_R2


def importance(surrogate: Surrogate, column: int) -> float:
    """The share of the results' variance that the model puts down to one column of the points.

    It is Sobol's total index, E[(f(x) - f(x with that column redrawn))²] / 2 Var y, with the
    column redrawn from the other results.
    """
    points = np.resize(surrogate.points, (400, surrogate.points.shape[1]))
    redrawn = points.copy()
    redrawn[:, column] = np.random.default_rng(0).permutation(points[:, column])
    change = surrogate.mean(points) - surrogate.mean(redrawn)
    return min(float((change**2).mean() / 2), 1.0)


@dataclass(frozen=True)
class Outlook:
    worthwhile: bool
    statement: str


def outlook(expected_gain: float | None, r2: float, results: int, dimensions: int) -> Outlook:
    """Whether another round looks worthwhile, from the weakest objective's `r2` and count."""
    needed = RESULTS_PER_DIMENSION * max(dimensions, 2)
    if expected_gain is None or results < needed:
        return Outlook(
            True,
            f"Keep going. A search of this size needs about {needed} results before the model can "
            f"say whether more are worthwhile, and it has {results}.",
        )
    if r2 < MIN_R2:
        return Outlook(
            True,
            "Too uncertain to say: the model cannot yet predict one result from the others. Repeat "
            "a film or two to see how noisy the results are, and log any condition that differed.",
        )
    if expected_gain >= MIN_GAIN:
        size = "a large" if expected_gain >= LARGE_GAIN else "a small"
        return Outlook(
            True,
            f"Another round looks worthwhile: the model expects {size} improvement from it.",
        )
    return Outlook(
        False,
        "More rounds look unlikely to pay: the model expects almost no improvement on the best "
        "results so far. It cannot rule out a narrow peak between the films that were tried.",
    )

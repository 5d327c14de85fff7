"""How much each dial tells about each element: Figure 3 of Johnson 2024."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.science.deposition.chamber import Gun, Run
from app.science.deposition.dials import Dials, elements_of
from app.science.deposition.paper.table import MOST_RUNS, comparable, inputs, outputs

FEWEST_RUNS = 8
SHUFFLES = 19  # a tilt that beats them all is informative at the 5% level


@dataclass(frozen=True)
class Information:
    """`nats` is (dials, elements). `idle_tilts` names the guns whose tilt can be left out."""

    dials: list[str]
    elements: list[str]
    nats: list[list[float]]
    idle_tilts: list[str]
    advice: list[str]


def information(guns: Sequence[Gun], runs: Sequence[Run]) -> Information | None:
    runs = comparable(guns, runs)[-MOST_RUNS:]
    if len(runs) < FEWEST_RUNS:
        return None
    past = Dials.of_runs(guns, runs)
    x, y = inputs(guns, past), outputs(guns, runs)
    nats = _mutual_information(x, y)
    elements = elements_of(guns)
    tilting = [(g, gun) for g, gun in enumerate(guns) if gun.angle]
    rng = np.random.default_rng(0)
    idle, advice = [], []
    for column, (g, gun) in enumerate(tilting, start=len(guns)):
        lit = past.lit[:, g]
        if len(set(past.angle[lit, g])) < 2:
            idle.append(gun.name)
            advice.append(f"{gun.name}'s tilt has never been varied, so the log cannot judge it.")
            continue
        # Shuffled among the runs with this gun lit: that it was on at all is not the tilt's doing.
        shuffled = np.tile(x[:, [column]], SHUFFLES)
        shuffled[lit] = rng.permuted(shuffled[lit], axis=0)
        if nats[column].sum() > _mutual_information(shuffled, y).sum(axis=1).max():
            most = elements[int(nats[column].argmax())]
            advice.append(f"{gun.name}'s tilt matters, most of all for {most}: log it every time.")
        else:
            idle.append(gun.name)
            advice.append(f"{gun.name}'s tilt tells nothing in these runs: leave it fixed.")
    dials = [f"{gun.name} power" for gun in guns] + [f"{gun.name} tilt" for _, gun in tilting]
    return Information(dials, elements, nats.tolist(), idle, advice)


def without_tilts(guns: Sequence[Gun], names: Sequence[str]) -> list[Gun]:
    """The paper's reduced inputs: a model of these guns cannot see those tilts."""
    return [replace(gun, angle=None) if gun.name in names else gun for gun in guns]


def _mutual_information(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(columns of x, columns of y), by the nearest-neighbour estimator of Kraskov et al. (2004)."""
    from sklearn.feature_selection import mutual_info_regression

    nats = np.transpose([mutual_info_regression(x, column, random_state=0) for column in y.T])
    # The estimator's jitter finds a little information even in a constant.
    return nats * (np.ptp(x, axis=0) > 0)[:, None] * (np.ptp(y, axis=0) > 0)

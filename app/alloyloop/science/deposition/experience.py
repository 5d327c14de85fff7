"""What a chamber is used to, which keeps its recipes near to what has been tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Self

import numpy as np

from alloyloop.science.deposition.chamber import REACTIVE_GASES, Range, Run
from alloyloop.science.deposition.dials import Dials
from alloyloop.science.deposition.protocol import ChamberModel
from alloyloop.science.deposition.rates import RateModel

RECENT_RUNS = 9


def without_wild(model: ChamberModel, runs: Sequence[Run]) -> list[Run]:
    wild = {*model.parameters.wild_sample_ids.tolist()} if isinstance(model, RateModel) else ()
    return [run for run in runs if run.sample_id not in wild]


@dataclass(frozen=True)
class Experience:
    """From the runs that are not wild.

    `highest_w` is (guns,): the most that today's target has safely run at, or infinity if it is
    unused. `usual_per_gun_w` is 0 if there are no runs.
    """

    dials: Dials
    highest_w: np.ndarray
    usual_per_gun_w: float
    measured_count: int

    @classmethod
    def of(cls, model: ChamberModel, runs: Sequence[Run]) -> Self:
        guns = model.guns
        runs = without_wild(model, runs)
        dials = Dials.of_runs(guns, runs)
        mounted = np.array(
            [[run.target_of(g).id == g.target.id for g in guns] for run in runs], bool
        )
        safe = dials.power_w <= [gun.power_w.max for gun in guns]
        highest_w = (dials.power_w * safe * mounted.reshape(safe.shape)).max(axis=0, initial=0)
        lit = dials.lit.sum(axis=1)
        per_gun_w = dials.power_w.sum(axis=1)[lit > 0] / lit[lit > 0]
        return cls(
            dials,
            np.where(highest_w > 0, highest_w, np.inf),
            float(np.median(per_gun_w)) if len(per_gun_w) else 0,
            sum(run.film is not None for run in runs),
        )

    @property
    def flow_ranges(self) -> dict[str, Range]:
        """Up to the highest flow yet logged of each reactive gas."""
        highest = zip(REACTIVE_GASES, self.dials.flows_sccm.max(0, initial=0).tolist(), strict=True)
        return {gas: Range(0, flow, 0.1 if flow < 50 else 1) for gas, flow in highest if flow > 0}

    def usual_atmosphere(self, reactive: bool) -> tuple[float | None, float | None]:
        """The pressure and the argon flow of recent runs, and of reactive ones if asked for."""
        alike = self.dials.flows_sccm.any(axis=1) == reactive
        runs = self.dials[alike] if alike.any() else self.dials

        def usual(logged: np.ndarray) -> float | None:
            recent = logged[logged > 0][-RECENT_RUNS:].tolist()
            return median_low(recent) if recent else None

        return usual(runs.pressure_mtorr), usual(runs.argon_sccm)

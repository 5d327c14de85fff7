"""Each gun's rate against its power and its tilt, and over time.

A composition tells only how the guns compare, so every rate here is relative.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from alloyloop.science.deposition.chamber import Gun, Range, Run, Setting
from alloyloop.science.deposition.dials import Dials
from alloyloop.science.deposition.rates import RateModel
from alloyloop.science.deposition.rates.fitting import Design
from alloyloop.science.estimate import Z_90
from alloyloop.science.rows import softmax

POINTS = 30


@dataclass(frozen=True)
class RateCurve:
    """The rate at each setting `at`, with the model's 90% band; 1 is the usual run's."""

    at: list[float]
    rate: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Response:
    gun: str
    usual: Setting
    power: RateCurve
    tilt: RateCurve | None


@dataclass(frozen=True)
class DatedRate:
    """A gun's rate on one run, over what today's chamber would give at the same settings."""

    sample_id: int
    deposited_at: datetime
    rate: float


def responses(model: RateModel, runs: Sequence[Run]) -> list[Response]:
    """For each gun that has been lit: turn one of its dials, starting from its most usual run."""
    past = Dials.of_runs(model.guns, runs)
    result = []
    for g, gun in enumerate(model.guns):
        company = np.where(past.lit[:, g], past.lit.sum(axis=1).clip(max=2), 0)
        company = company + 2 * (company > 0) * ~past.flows_sccm.any(axis=1)  # pure argon is best
        if not company.any():
            continue
        usual = _most_usual(model.guns, past[company == company.max()])
        power = _curve(model, usual, g, "power_w", gun.power_w)
        tilt = _curve(model, usual, g, "angle", gun.angle) if gun.angle else None
        result.append(Response(gun.name, usual.settings(model.guns, 0)[gun.name], power, tilt))
    return result


def over_time(
    model: RateModel, runs: Sequence[Run], breaks: Sequence[datetime] = ()
) -> dict[str, list[DatedRate]]:
    """By gun, for its dated runs with the material that it holds today."""
    design = Design.of(model.guns, runs, breaks)
    if not any(run.deposited_at for run in design.runs):
        return {}
    posterior = design.solve()
    past = Dials.of_runs(model.guns, design.runs)
    then = design.expected + posterior.fitted + posterior.run_effects
    ratio = np.exp(np.where(past.lit, then - model.log_rates(past, design.gas_state), 0))
    return {
        gun.name: [
            DatedRate(run.sample_id, run.deposited_at, float(ratio[r, g]))
            for r, run in enumerate(design.runs)
            if run.deposited_at
            and past.lit[r, g]
            and run.target_of(gun).at_percent == gun.target.at_percent
        ]
        for g, gun in enumerate(model.guns)
    }


def _most_usual(guns: Sequence[Gun], past: Dials) -> Dials:
    points = np.hstack([np.log1p(past.power_w), past.off_aim(guns)])
    return past[[int(np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin())]]


def _curve(model: RateModel, usual: Dials, g: int, dial: str, limits: Range) -> RateCurve:
    at = np.linspace(max(limits.min, 1) if dial == "power_w" else limits.min, limits.max, POINTS)
    dials = usual[[0] * (POINTS + 1)]
    getattr(dials, dial)[1:, g] = at
    log_rates, covariance = model.log_rate_moments(dials)
    # The gun is measured against the others' rates, since that is all that a film shows.
    contrast = np.eye(len(model.guns))[g]
    if usual.lit.sum() > 1:
        contrast -= softmax(np.where(contrast, -np.inf, log_rates[:1]))[0]
    log_rate = np.where(dials.lit, log_rates, 0) @ contrast
    rate = np.exp(log_rate[1:] - log_rate[0])
    margin = np.exp(Z_90 * np.sqrt(covariance[1:] @ contrast @ contrast))
    return RateCurve(at.tolist(), rate.tolist(), (rate / margin).tolist(), (rate * margin).tolist())

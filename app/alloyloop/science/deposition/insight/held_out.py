"""Predict each run from the others, in the chamber as it was that day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from alloyloop.science.composition import mean_difference
from alloyloop.science.deposition.chamber import Gun, Run
from alloyloop.science.deposition.dials import fractions
from alloyloop.science.deposition.physics import GASES
from alloyloop.science.deposition.rates.fitting import Design
from alloyloop.science.deposition.rates.inference import Posterior
from alloyloop.science.deposition.rates.sampling import sample_log_rates, simulate_readings
from alloyloop.science.estimate import Estimate
from alloyloop.science.rows import softmax

FOLDS = 10


@dataclass(frozen=True)
class HeldOutRun:
    sample_id: int
    measured: dict[str, float]
    predicted: dict[str, Estimate]


@dataclass(frozen=True)
class HeldOut:
    """`coverage` is the share of readings inside their 90% interval."""

    checks: list[HeldOutRun]
    error_at_percent: float
    coverage: float


def held_out(
    guns: Sequence[Gun], runs: Sequence[Run], breaks: Sequence[datetime] = ()
) -> HeldOut | None:
    """Ten-fold cross-validation of the default model, over the films of two elements or more."""
    design = Design.of(guns, runs, breaks)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(design.observations.relative.any(1)))
    if len(rows) < 2:
        return None
    return _scored(guns, design, np.array_split(rows, min(FOLDS, len(rows))))


def latest_held_out(
    guns: Sequence[Gun], runs: Sequence[Run], breaks: Sequence[datetime] = ()
) -> HeldOut | None:
    """The last fifth of `runs`, ten at most, predicted from the others. It costs a single fit."""
    design = Design.of(guns, runs, breaks)
    rows = np.flatnonzero(design.observations.relative.any(axis=1))
    count = min(len(rows) // 5, 10)
    return _scored(guns, design, [rows[-count:]]) if count else None


def _scored(guns: Sequence[Gun], design: Design, folds: Sequence[np.ndarray]) -> HeldOut:
    checks = []
    for fold in folds:
        posterior = design.solve(hidden=np.isin(np.arange(len(design.runs)), fold))
        checks += [_predicted(guns, design, posterior, row) for row in fold.tolist()]
    errors = [
        mean_difference(
            {e: estimate.value for e, estimate in check.predicted.items()}, check.measured
        )
        for check in checks
    ]
    covered = [
        estimate.low <= check.measured[e] <= estimate.high
        for check in checks
        for e, estimate in check.predicted.items()
    ]
    return HeldOut(checks, float(np.mean(errors)), float(np.mean(covered)))


def _predicted(guns: Sequence[Gun], design: Design, posterior: Posterior, row: int) -> HeldOutRun:
    run = design.runs[row]
    targets = run.lit_targets(guns)
    unread = run.substrate | GASES.difference(run.film or {}) | {*run.flows_sccm}
    elements = list(dict.fromkeys(e for target in targets for e in target if e not in unread))
    mixing = np.array([[target.get(e, 0) for e in elements] for target in targets])
    log_rates = design.expected[row] + posterior.fitted[row]
    log_rates = np.where(mixing.any(axis=1), log_rates, -np.inf)
    film = softmax(log_rates[None])[0] @ mixing
    scatter = posterior.scatter.of(bool(run.flows_sccm))
    draws = sample_log_rates(log_rates, posterior.fitted_covariance[row], *scatter)
    readings = simulate_readings(draws, mixing)
    bounds = np.vstack([100 * film / film.sum(), np.quantile(readings, [0.05, 0.95], axis=0)])
    measured = 100 * fractions([run.film or {}], elements)[0]
    return HeldOutRun(
        run.sample_id,
        dict(zip(elements, measured.tolist(), strict=True)),
        {e: Estimate(*values) for e, values in zip(elements, bounds.T.tolist(), strict=True)},
    )

"""Fit the rate model to a chamber's runs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from app.science.deposition import physics
from app.science.deposition.chamber import Gun, Run, WildRun
from app.science.deposition.dials import Dials
from app.science.deposition.rates.basis import Basis, Term, expected_log_rates
from app.science.deposition.rates.evidence import Evidence, lit_targets
from app.science.deposition.rates.fitted import RateModel
from app.science.deposition.rates.history import history_terms

WILD_SCALES = 6.0  # Student-t scales; about one gun in a hundred lands further out
WILD_FACTOR = 1.35  # and a smaller slip is no news, however steady the chamber


def fit(guns: Sequence[Gun], runs: Sequence[Run], breaks: Sequence[datetime] = ()) -> RateModel:
    from app.science.deposition.rates.inference import infer  # only training needs SciPy

    wild = [found for run in runs if (found := _silent_gun(guns, run))]
    evidence = Evidence.of(guns, runs)
    telling = np.flatnonzero(evidence.weights.any(axis=(1, 2))).tolist()
    runs, evidence = (
        [runs[r] for r in telling],
        Evidence(*(a[telling] for a in vars(evidence).values())),
    )
    past = Dials.of_runs(guns, runs)
    basis = Basis.around(guns, past)
    now, history = basis.terms(guns, past), history_terms(guns, runs, breaks)
    terms = [
        [*own, *(replace(term, columns=term.columns[:-1]) for term in earlier)]
        for own, earlier in zip(now, history, strict=True)
    ]
    posterior = infer(terms, expected_log_rates(guns, past, _per_watt(guns, runs)), evidence)

    today = _today(now, history)
    width = len(today) // len(guns)
    covariance = today @ posterior.covariance @ today.T
    flagged = {found.sample_id for found in wild}
    wild += [
        found
        for run, slip in zip(runs, posterior.slip, strict=True)
        if run.sample_id not in flagged and (found := _slipped(guns, run, slip, posterior.scatter))
    ]
    return RateModel(
        guns,
        basis,
        (today @ posterior.mean).reshape(len(guns), width),
        covariance.reshape(len(guns), width, len(guns), width),
        posterior.scatter,
        np.array(posterior.spreads["residual"]),
        np.array(any(run.thickness_nm and run.duration_min for run in runs)),
        wild,
    )


def _per_watt(guns: Sequence[Gun], runs: Sequence[Run]) -> np.ndarray:
    result = np.zeros((len(runs), len(guns)))
    for g, gun in enumerate(guns):
        held = [run.target_of(gun) for run in runs]
        distinct = {target.id: target.at_percent for target in held}
        flux = {id: physics.log_flux_per_watt(made, gun.supply) for id, made in distinct.items()}
        result[:, g] = [flux[target.id] for target in held]
    return result


def _today(now: list[list[Term]], history: list[list[Term]]) -> np.ndarray:
    """The linear map from all weights to those of today's chamber.

    Today's history terms are constants, so they fold into each gun's first column, its gain.
    """
    width = sum(term.columns.shape[1] for term in now[0])
    constants = [np.concatenate([term.columns[-1] for term in own]) for own in history]
    result = np.zeros((len(now) * width, sum(width + len(c) for c in constants) + 1))
    start = 0
    for g, constant in enumerate(constants):
        result[g * width : (g + 1) * width, start : start + width] = np.eye(width)
        result[g * width, start + width : start + width + len(constant)] = constant
        start += width + len(constant)
    return result


def _silent_gun(guns: Sequence[Gun], run: Run) -> WildRun | None:
    if not run.film:
        return None
    for gun, target in zip(guns, lit_targets(guns, run), strict=True):
        if target and not any(run.film.get(e) or e in run.substrate for e in target):
            reason = f"{gun.name} was on, but the film holds no {' or '.join(target)}."
            return WildRun(run.sample_id, gun.name, reason)
    return None


def _slipped(
    guns: Sequence[Gun], run: Run, slip: np.ndarray, scatter: np.ndarray
) -> WildRun | None:
    excess = np.abs(slip) / np.maximum(WILD_SCALES * scatter, np.log(WILD_FACTOR))
    g = int(excess.argmax())
    if excess[g] < 1:
        return None
    name = guns[g].name
    reason = f"{name} gave about {np.exp(slip[g]):.0%} of the rate that the other runs suggest."
    return WildRun(run.sample_id, name, reason)

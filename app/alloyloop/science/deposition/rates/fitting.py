"""Fit the rate model to a chamber's runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from alloyloop.science.deposition.chamber import Gun, Run, WildRun
from alloyloop.science.deposition.dials import Dials
from alloyloop.science.deposition.physics import Materials
from alloyloop.science.deposition.rates.basis import Basis, Term, expected_loss
from alloyloop.science.deposition.rates.fitted import RateModel, RateParameters
from alloyloop.science.deposition.rates.history import history_terms
from alloyloop.science.deposition.rates.inference import Posterior, infer
from alloyloop.science.deposition.rates.observations import Observations
from alloyloop.science.deposition.rates.slips import likeliest_slip
from alloyloop.science.deposition.reactive.fitting import fit_gases
from alloyloop.science.deposition.reactive.gas_model import GasModel, GasState

# A quartz crystal does not sit where the substrate does, and sees each gun a little differently.
# Thicknesses calibrate it; without any, the lab's own tooling factors have to be trusted.
TOOLING_SD, TOOLING_CORRELATION = 0.7, 0.96
TRUSTED_TOOLING_SD, TRUSTED_TOOLING_CORRELATION = 0.15, 0.3
MAX_SLIPS = 3  # each costs another fit. In a log long enough for more, they show as wild runs.


def fit(guns: Sequence[Gun], runs: Sequence[Run], breaks: Sequence[datetime] = ()) -> RateModel:
    """Bayesian regression of each gun's log deposition rate, with Student-t scatter.

        log rate[run, gun] = physics[run, gun] + basis[run, gun] · weights[gun] + run effect
        film[run] = softmax(log rate[run]) @ target fractions

    `physics` is the log of power times sputter yield. The weights have Gaussian priors (`basis` and
    `history`), and `inference` finds their posterior. The mode of each reactive run is inferred
    first, and enters the basis as if it had been logged. A run with a mistyped power is
    taken out, and the rest are fitted again.
    """
    slips: list[WildRun] = []
    while True:
        design = Design.of(guns, runs, breaks)
        posterior = design.solve()
        slip = likeliest_slip(guns, design.runs, design.power_w, posterior)
        if not slip or len(slips) == MAX_SLIPS:
            break
        runs = [run for run in runs if run is not slip[0]]
        slips.append(slip[1])
    today = _today(design.now, design.history)
    own = slice(today.shape[1])  # the tooling factors come after the guns' weights
    shape = len(guns), len(today) // len(guns)
    prior_mean = np.concatenate([[term.mean] * term.columns.shape[1] for term in design.now[0]])
    wild = np.flatnonzero((posterior.outlying > 1).any(axis=1)).tolist()
    explained = slips + [_explained(guns, design.runs[row], posterior, row) for row in wild]
    parameters = RateParameters(
        design.basis,
        design.gas,
        prior_mean + (today @ posterior.mean[own]).reshape(shape),
        (today @ posterior.covariance[own, own] @ today.T).reshape(shape + shape),
        posterior.scatter,
        posterior.learned_sd["residual"],
        any(run.growth_nm_per_min or run.quartz_nm_per_min for run in design.runs),
        len(design.runs),
        np.array([run.sample_id for run in explained], int),
    )
    return RateModel(guns, parameters, explained)


@dataclass(frozen=True)
class Design:
    """The runs that say something about rates, laid out for inference."""

    runs: list[Run]
    power_w: np.ndarray  # (runs, guns)
    observations: Observations
    basis: Basis
    now: list[list[Term]]
    history: list[list[Term]]
    expected: np.ndarray  # (runs, guns): the log rates under the prior's mean
    gas: GasModel
    gas_state: GasState

    @classmethod
    def of(cls, guns: Sequence[Gun], runs: Sequence[Run], breaks: Sequence[datetime]) -> Self:
        observations = Observations.of(guns, runs)
        # A reactive run of one gun tells nothing of rates, but does tell of the gas.
        tells_of_gas = np.array(
            [bool(r.flows_sccm and (r.film or r.voltage_v)) for r in runs], bool
        )
        rows = np.flatnonzero(observations.weights.any(axis=(1, 2)) | tells_of_gas).tolist()
        runs, observations = [runs[row] for row in rows], observations[rows]
        past, materials = Dials.of_runs(guns, runs), Materials.of(guns, runs)
        nominal = materials.log_flux_per_watt + np.log(past.power_w.clip(1e-9))
        residuals = observations.absolute_residuals(nominal - expected_loss(guns, past, materials))
        gas, state = fit_gases(guns, runs, past, materials, residuals)
        basis = Basis.around(guns, past, state)
        terms = basis.terms(guns, past, materials, state)
        expected = nominal + sum(term.mean * term.columns.sum(axis=2).T for term in terms)
        now = [[t._replace(columns=t.columns[g]) for t in terms] for g in range(len(guns))]
        history = history_terms(guns, runs, breaks)
        return cls(runs, past.power_w, observations, basis, now, history, expected, gas, state)

    def solve(self, hidden: np.ndarray | None = None) -> Posterior:
        """Runs that the mask `hidden` picks are predicted, but not learned from."""
        terms = [
            [*own, *(term._replace(columns=term.columns[:-1]) for term in earlier)]
            for own, earlier in zip(self.now, self.history, strict=True)
        ]
        observations = self.observations if hidden is None else self.observations.masked(hidden)
        ones = np.ones((len(self.runs), 1))
        tooling = Term("tooling", ones, TRUSTED_TOOLING_SD, TRUSTED_TOOLING_CORRELATION)
        if any(run.growth_nm_per_min for run in self.runs):
            tooling = Term("tooling", ones, TOOLING_SD, TOOLING_CORRELATION)
        reactive = self.gas_state.loads.gas >= 0
        confirmed = np.array([run.confirmed for run in self.runs], bool)
        return infer(terms, self.expected, observations, tooling, reactive, confirmed)


def _today(now: list[list[Term]], history: list[list[Term]]) -> np.ndarray:
    """The linear map from all weights to those of today's chamber.

    Today's history terms are constants, so they fold into each gun's first column, its gain.
    """
    width = sum(term.columns.shape[1] for term in now[0])
    constants = [np.concatenate([term.columns[-1] for term in own]) for own in history]
    result = np.zeros((len(now) * width, sum(width + len(c) for c in constants)))
    start = 0
    for g, constant in enumerate(constants):
        result[g * width : (g + 1) * width, start : start + width] = np.eye(width)
        result[g * width, start + width : start + width + len(constant)] = constant
        start += width + len(constant)
    return result


def _explained(guns: Sequence[Gun], run: Run, posterior: Posterior, row: int) -> WildRun:
    effect = posterior.run_effects[row]
    # Where the reading cannot tell, a gun that ran slow is likelier than one that ran fast.
    g = int(np.argmax(posterior.outlying[row] * np.where(effect < 0, 1.2, 1)))
    name, factor = guns[g].name, np.exp(effect[g])
    amount = f"{factor:.0%} of" if factor < 1 else f"{factor:.1f} times"
    reason = f"{name} gave about {amount} the rate that the other runs suggest."
    together = effect[np.abs(effect) > 1e-6] / effect[g]
    if run.thickness_nm and together.min() > 0.7:
        reason = (
            f"The film grew at about {amount} the rate that the other runs suggest. "
            "Check the thickness, the duration and their units."
        )
    return WildRun(run.sample_id, name, reason)

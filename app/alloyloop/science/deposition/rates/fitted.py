"""A fitted rate model of the chamber as it is today."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np

from alloyloop.science.deposition import physics
from alloyloop.science.deposition.chamber import Gun, WildRun
from alloyloop.science.deposition.dials import Dials, elements_of, target_fractions
from alloyloop.science.deposition.physics import Materials
from alloyloop.science.deposition.protocol import Arrays
from alloyloop.science.deposition.rates import sampling
from alloyloop.science.deposition.rates.basis import Basis
from alloyloop.science.deposition.rates.inference import Scatter
from alloyloop.science.deposition.rates.sampling import sample_log_rates, simulate_readings
from alloyloop.science.deposition.reactive.gas_model import GasModel, GasState, Loads, with_gas
from alloyloop.science.estimate import Estimate
from alloyloop.science.rows import softmax
from alloyloop.science.storage import from_arrays, to_arrays

MIN_RUNS_FOR_SCATTER = 5


@dataclass(frozen=True)
class RateParameters:
    """`weights` is (guns, columns) and `covariance` (guns, columns, guns, columns).

    `residual_sd` is the sd in log rate of what the physical terms leave unexplained.
    """

    basis: Basis
    gas: GasModel
    weights: np.ndarray
    covariance: np.ndarray
    scatter: Scatter
    residual_sd: float
    knows_thickness: bool
    run_count: int  # of the runs that it learned from
    wild_sample_ids: np.ndarray


@dataclass(frozen=True)
class RateModel:
    """`wild_runs` is not part of the stored state."""

    kind: ClassVar[str] = "rates"
    guns: Sequence[Gun]
    parameters: RateParameters
    wild_runs: Sequence[WildRun] = ()

    def films(self, dials: Dials) -> np.ndarray:
        return 100 * softmax(self.log_rates(dials)) @ self.mixing

    def moments(self, dials: Dials) -> tuple[np.ndarray, np.ndarray]:
        """The variance is by the delta method: the trace of J Σ Jᵀ, for the film's Jacobian J."""
        log_rates, covariance = self.log_rate_moments(dials)
        shares = softmax(log_rates)
        films = 100 * shares @ self.mixing
        jacobian = shares[..., None] * (100 * self.mixing - films[:, None, :])
        return films, np.einsum("sge,sge->s", covariance @ jacobian, jacobian)

    def sample_readings(self, dials: Dials) -> np.ndarray:
        return simulate_readings(self._log_rate_draws(dials), self.mixing)

    def gas_state(self, dials: Dials) -> GasState:
        return self.parameters.gas.state(Loads.of(dials, self._materials))

    def reacted(self, films: np.ndarray, gas: GasState) -> tuple[np.ndarray, list[str]]:
        """The sputtered `films` with the gas that they take up, and their elements."""
        return with_gas(films, elements_of(self.guns), self.parameters.gas.uptake(gas))

    def sample_reacted(self, readings: np.ndarray, dials: Dials) -> np.ndarray:
        """The draws of `sample_readings` with their gas, each in the mode that it was drawn in."""
        gas, model = self.gas_state(dials), self.parameters.gas
        poisoned, metallic = (model.uptake(gas.in_mode(m), len(readings)) for m in (True, False))
        uptake = np.where(sampling.happens(gas.chance[0])[:, None], poisoned, metallic)
        return with_gas(readings, elements_of(self.guns), uptake)[0]

    def repeats_at_percent(self, film: np.ndarray, reactive: bool = False) -> float | None:
        """Half of all runs miss this film by more in some element, even with perfect settings."""
        if self.parameters.run_count < MIN_RUNS_FOR_SCATTER:
            return None
        film = 100 * film[film > 0] / film.sum()
        scatter, each = self.parameters.scatter.of(reactive)[0].mean(), np.eye(len(film))
        readings = simulate_readings(sample_log_rates(np.log(film), 0 * each, scatter), each)
        return float(np.median(np.abs(readings - film).max(axis=1)))

    def growth_nm_per_min(self, dials: Dials) -> Estimate | None:
        """For one row of `dials`. None until some run has told how fast a film grows."""
        if not self.parameters.knows_thickness:
            return None
        volumes = [physics.molar_volume_cm3(gun.target.at_percent) for gun in self.guns]
        growth = float(np.exp(self.log_rates(dials)[0]) @ volumes)
        draws = np.exp(self._log_rate_draws(dials).clip(max=50)) @ volumes
        low, high = np.quantile(draws, [0.05, 0.95]).tolist()
        return Estimate(growth, min(low, growth), max(high, growth))

    def log_rates(self, dials: Dials, gas: GasState | None = None) -> np.ndarray:
        """(settings, guns), and minus infinity for a gun that is off."""
        return self._log_rates(dials, self._columns(dials, gas))

    def log_rate_moments(
        self, dials: Dials, gas: GasState | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log rates, and (settings, guns, guns) their covariance without the scatter."""
        fitted, columns = self.parameters, self._columns(dials, gas)
        guns, count, width = columns.shape
        covariance, lit = np.zeros((count, guns, guns)), np.flatnonzero(dials.lit.any(axis=0))
        for g, h in combinations_with_replacement(lit.tolist(), 2):
            half = fitted.covariance[g, :, h] @ columns[h].T
            covariance[:, g, h] = covariance[:, h, g] = np.einsum("ks,sk->s", half, columns[g])
        # What the landmarks miss in past runs is already counted as scatter.
        residual = columns[0, :, width - len(fitted.basis.landmarks) :]
        unseen = (1 - fitted.basis.left_out - (residual**2).sum(axis=1)).clip(0)
        covariance += (fitted.residual_sd**2 * unseen)[:, None, None] * np.eye(guns)
        return self._log_rates(dials, columns), covariance

    def arrays(self) -> Arrays:
        return to_arrays(self.parameters, "rates")

    @cached_property
    def mixing(self) -> np.ndarray:
        return target_fractions(self.guns)

    @cached_property
    def _materials(self) -> Materials:
        return Materials.of(self.guns)

    def _columns(self, dials: Dials, gas: GasState | None) -> np.ndarray:
        gas = gas or self.gas_state(dials)
        return self.parameters.basis.columns(self.guns, dials, self._materials, gas)

    def _log_rates(self, dials: Dials, columns: np.ndarray) -> np.ndarray:
        departure = (columns @ self.parameters.weights[..., None])[..., 0].T
        nominal = self._materials.log_flux_per_watt + np.log(np.maximum(dials.power_w, 1e-9))
        return np.where(dials.lit, nominal + departure, -np.inf)

    def _log_rate_draws(self, dials: Dials) -> np.ndarray:
        """With a reactive gas, a mixture of the two modes."""
        gas, reactive = self.gas_state(dials), bool(dials.flows_sccm.any())

        def draws(poisoned: bool) -> np.ndarray:
            mean, covariance = self.log_rate_moments(dials, gas.in_mode(poisoned))
            return sample_log_rates(mean[0], covariance[0], *self.parameters.scatter.of(reactive))

        if not reactive:
            return draws(False)
        return np.where(sampling.happens(gas.chance[0])[:, None], draws(True), draws(False))


def load(guns: Sequence[Gun], state: Arrays) -> RateModel:
    return RateModel(guns, from_arrays(RateParameters, state, "rates"))

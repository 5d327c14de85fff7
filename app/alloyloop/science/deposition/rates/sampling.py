"""Monte Carlo draws of the next run. They are fixed, so that one question has one answer."""

from functools import cache

import numpy as np

from alloyloop.science.deposition.rates.observations import reading_sd
from alloyloop.science.deposition.student_t import TAIL_DOF
from alloyloop.science.rows import softmax

DRAWS = 2000


def sample_log_rates(
    log_rates: np.ndarray, covariance: np.ndarray, scatter: np.ndarray, scatter_log_sd: float = 0
) -> np.ndarray:
    """(draws, guns): the log rates that one run could have.

    The posterior is drawn as a multivariate t, since the prior variances behind it are estimates.
    The scatter's scale is drawn too, since a few runs say little about it. Its posterior is
    skewed to large values, so the draws are centred above its mode.
    """
    posterior, run_effects, log_scale, _ = _standard_draws(len(log_rates))
    jitter = 1e-9 * (1 + covariance.trace()) * np.eye(len(log_rates))
    run_effects = np.exp(scatter_log_sd * (log_scale + scatter_log_sd)) * scatter * run_effects
    return log_rates + _product(posterior, np.linalg.cholesky(covariance + jitter).T) + run_effects


def simulate_readings(log_rates: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    """(draws, elements): what a microprobe would read. `mixing` is (guns, elements)."""
    films = _product(softmax(log_rates), 100 * mixing)
    noise = _standard_draws(films.shape[1])[3]
    readings = np.where(films > 0, np.maximum(films + reading_sd(films) * noise, 1e-9), 0)
    return 100 * (readings / readings.sum(axis=1, keepdims=True))


def happens(chance: float) -> np.ndarray:
    """(draws,): true in that share of the draws."""
    return np.arange(DRAWS) < chance * DRAWS


def _product(draws: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """draws @ matrix, still in Fortran's order."""
    return (matrix.T @ draws.T).T


@cache
def _standard_draws(width: int) -> tuple[np.ndarray, ...]:
    """In Fortran's order, in which NumPy sums over a few columns much faster."""
    rng, shape = np.random.default_rng(0), (DRAWS, width)
    scale = np.sqrt(TAIL_DOF / rng.chisquare(TAIL_DOF, (DRAWS, 1)))
    draws = scale * rng.standard_normal(shape), rng.standard_t(TAIL_DOF, shape)
    normals = rng.standard_normal((DRAWS, 1)), rng.standard_normal(shape)
    return tuple(map(np.asfortranarray, draws + normals))

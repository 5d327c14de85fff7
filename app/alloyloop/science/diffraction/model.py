"""Pseudo-Voigt peaks on a polynomial background, fitted with priors and bounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alloyloop.science.diffraction.pattern import Array

LN2 = math.log(2)
MAX_ITERATIONS = 60


class Peak(NamedTuple):
    """A pseudo-Voigt peak: a Gaussian plus a Lorentzian of one position and width, both in 1/Å.

    I(Q) = height · ((1 - η) · 2^(-u²) + η / (1 + u²)), where u = 2 (Q - q) / fwhm.
    """

    height: float
    q: float
    fwhm: float
    lorentzian: float  # η, its share of the height

    def at(self, q: Array) -> Array:
        square = (2 * (q - self.q) / self.fwhm) ** 2
        gaussian = (1 - self.lorentzian) * np.exp(-LN2 * square)
        return self.height * (gaussian + self.lorentzian / (1 + square))

    @property
    def area(self) -> float:
        factor = (1 - self.lorentzian) * math.sqrt(math.pi / LN2) + self.lorentzian * math.pi
        return self.height * self.fwhm * factor / 2


class Prior(NamedTuple):
    """A truncated normal prior on one parameter."""

    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class PeakModel:
    """Binned data, each of shape (points,), and the peaks and background that are fitted to them.

    The parameters are four for each peak, in `Peak`'s order, then the background's coefficients.
    """

    q: Array
    intensity: Array
    sigma: Array
    background_basis: Array  # (terms, points)
    priors: Sequence[Prior]

    def evaluate(self, parameters: Array) -> tuple[Array, Array]:
        """The model, and its derivatives as (parameters, points)."""
        split = len(parameters) - len(self.background_basis)
        height, centre, fwhm, share = parameters[:split].reshape(-1, 4).T[:, :, None]
        u = (self.q - centre) * (2 / fwhm)
        square = u * u
        gaussian = np.exp(-LN2 * np.minimum(square, 60))  # underflow is slow
        lorentzian = 1 / (1 + square)
        gaussian_part, lorentzian_part = (1 - share) * gaussian, share * lorentzian
        shape = gaussian_part + lorentzian_part
        by_centre = (LN2 * gaussian_part + lorentzian_part * lorentzian) * u * (4 * height / fwhm)
        jacobian = np.empty((len(parameters), len(self.q)))
        jacobian[0:split:4] = shape
        jacobian[1:split:4] = by_centre
        jacobian[2:split:4] = by_centre * u / 2
        jacobian[3:split:4] = height * (lorentzian - gaussian)
        jacobian[split:] = self.background_basis
        return height[:, 0] @ shape + parameters[split:] @ self.background_basis, jacobian


@dataclass(frozen=True)
class Solution:
    model: PeakModel
    start: Array
    parameters: Array
    residual: Array  # in units of sigma
    jacobian: Array  # (parameters, points), likewise
    information: Array  # the inverse of the parameters' covariance
    log_marginal_likelihood: float  # by Laplace's approximation, up to a constant
    converged: bool

    @cached_property
    def peaks(self) -> list[Peak]:
        own = self.parameters[: -len(self.model.background_basis)]
        return [Peak(*row) for row in own.reshape(-1, 4).tolist()]

    @property
    def error_ratio(self) -> float:
        """The root of the reduced χ², corrected for autocorrelation. It is 1 for pure noise.

        The factor (1 + ρ) / (1 - ρ) is that by which a lag-one autocorrelation ρ raises the
        variance of a mean, so a wrong shape weighs more than the same amount of scatter.
        """
        r = self.residual
        autocorrelation = float(np.clip(r[1:] @ r[:-1] / (r @ r + 1e-30), 0, 0.95))
        return math.sqrt(r @ r / len(r) * (1 + autocorrelation) / (1 - autocorrelation))

    @cached_property
    def covariance(self) -> Array:
        return np.asarray(np.linalg.inv(self.information), float)

    def absorbed(self, q: Array, fwhm: float) -> Array:
        """The share of a weak Gaussian peak, at each of `q`, that the fit would have taken up.

        Had the data held a little of the shape g, the parameters would have moved to follow it,
        and left only 1 - gᵀJ H⁻¹ Jᵀg / gᵀg of it in the residuals, with g and J in units of sigma.
        """
        centres = np.linspace(q[0], q[-1], 30)  # the share changes slowly
        square = (2 / fwhm * (self.model.q - centres[:, None])) ** 2
        shapes = np.exp(-LN2 * np.minimum(square, 60)) / self.model.sigma
        overlap = shapes @ self.jacobian.T
        share = np.vecdot(overlap @ self.covariance, overlap) / np.vecdot(shapes, shapes)
        return np.interp(q, centres, share)

    @cached_property
    def uncertainties(self) -> list[Peak]:
        """The standard deviation of each field of each peak."""
        sd = np.sqrt(np.abs(np.diag(self.covariance)))
        return [Peak(*sd[i : i + 4].tolist()) for i in range(0, 4 * len(self.peaks), 4)]


def solve(model: PeakModel, start: Array, tolerance: float = 1e-3) -> Solution:
    """The maximum a posteriori parameters θ, by the Levenberg-Marquardt method.

    It minimises C(θ) = Σ ((y - f(θ)) / σ)² + Σ ((θ - mean) / sd)² within the priors' bounds. A
    parameter that the gradient pushes against its bound is held fixed for that step. With J the
    Jacobian of f / σ, the posterior's precision is H = JᵀJ + diag(1 / sd²), and Laplace's
    approximation gives ln p(y) = -(C + ln det H + Σ ln sd²) / 2, up to a constant.
    """
    from scipy.linalg.lapack import dposv

    mean, sd, low, high = np.array(model.priors).T
    precision, weight = sd**-2.0, 1 / model.sigma

    def cost_at(parameters: Array) -> tuple[float, Array, Array]:
        fitted, jacobian = model.evaluate(parameters)
        residual = (model.intensity - fitted) * weight
        return residual @ residual + (parameters - mean) ** 2 @ precision, residual, jacobian

    best = np.clip(start, low, high)
    cost, residual, jacobian = cost_at(best)
    damping, converged = 1e-2, False
    for _ in range(MAX_ITERATIONS):
        weighted = jacobian * weight
        descent = weighted @ residual - (best - mean) * precision
        free = np.where(descent > 0, best < high, best > low)
        weighted *= free[:, None]
        curvature = weighted @ weighted.T
        diagonal = curvature.reshape(-1)[:: len(best) + 1]
        diagonal += precision + damping * diagonal
        step = dposv(curvature, descent * free)[1]  # Cholesky, with none of `solve`'s checks
        trial = np.minimum(np.maximum(best + step, low), high)
        outcome = cost_at(trial)
        gain = cost - outcome[0]
        if gain > 0:
            best, (cost, residual, jacobian) = trial, outcome
        if abs(gain) < tolerance * (50 + cost) and damping < 2e-3:
            converged = True
            break
        damping = damping / 6 if gain > -1e-6 else max(damping * 8, 1e-4)
    weighted = jacobian * weight
    information = weighted @ weighted.T + np.diag(precision)
    log_marginal = -(cost + np.linalg.slogdet(information * np.outer(sd, sd))[1]) / 2
    return Solution(model, start, best, residual, weighted, information, log_marginal, converged)

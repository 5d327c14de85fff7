"""A sparse Gaussian process that can learn more results without the ones that it has seen.

This is the projected process approximation of Rasmussen and Williams (2006), section 8.3.4. With
m inducing alloys Z and their covariance K = LLᵀ, the latent value is f(x) = μ(x) + φ(x)ᵀw, where
φ(x) = L⁻¹k(Z, x) and the weights start as w ~ N(0, I). New inducing alloys add basis functions and
leave the old ones alone, so an earlier posterior is exactly the next prior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alloyloop.science.gaussian_process import pivoted_cholesky, positive_definite_inverse
from alloyloop.science.glass import kernel
from alloyloop.science.glass.kernel import Hyperparameters, Inputs

MAX_INDUCING = 600
MAX_CANDIDATES = 1500  # the results among which new inducing alloys are chosen
BLOCK = 2048  # alloys at a time, which bounds the memory
_ROWS_A_CALL = 400  # about a millisecond
MAX_NEWTON_STEPS = 8
STUDENT_DEGREES = 4  # of freedom; the usual choice for robust regression, not tuned


@dataclass(frozen=True)
class Posterior:
    """mean(x) = μ(x) + k(x, Z) alpha, and variance(x) = k(x, x) - |k(x, Z) R|²."""

    inducing: Inputs  # Z
    alpha: np.ndarray  # (m,)
    triangle: np.ndarray  # the upper half of R, row by row

    @classmethod
    def empty(cls) -> "Posterior":
        return cls(kernel.NO_INPUTS, np.zeros(0, dtype=np.float32), np.zeros(0, dtype=np.float32))

    @cached_property
    def factor(self) -> np.ndarray:
        """R, upper triangular, (m, m)."""
        square = np.zeros((len(self.alpha), len(self.alpha)), dtype=np.float32)
        square[_upper_half(len(square))] = self.triangle
        return square

    def mean(self, inputs: Inputs, hyper: Hyperparameters) -> np.ndarray:
        mean = hyper.prior_mean(inputs)
        for block in _blocks(inputs) if len(self.alpha) else []:
            mean[block] += self._cross(inputs[block], hyper) @ self.alpha
        return mean

    def moments(self, inputs: Inputs, hyper: Hyperparameters) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the latent value. A measurement adds its noise."""
        mean, variance = np.empty((2, len(inputs)))
        for block in _blocks(inputs):
            mean[block], variance[block], _ = self.joint_moments(inputs[block], hyper)
        return mean, variance

    def joint_moments(
        self, inputs: Inputs, hyper: Hyperparameters
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`moments`, and E = k(x, Z) R as (alloys, m). The data lowers the covariance by EEᵀ."""
        mean, variance = hyper.prior_mean(inputs), kernel.prior_variance(inputs, hyper)
        if not len(self.alpha):
            return mean, variance, np.zeros((len(inputs), 0))
        cross = self._cross(inputs, hyper)
        mean += cross @ self.alpha
        explained = _times_upper(cross, self.factor)
        variance -= np.einsum("ij,ij->i", explained, explained)
        return mean, np.maximum(variance, 0), explained

    def _cross(self, inputs: Inputs, hyper: Hyperparameters) -> np.ndarray:
        return kernel.covariance(inputs, self.inducing, hyper, np.float32)


@dataclass(frozen=True)
class Observations:
    """For each alloy a latent `value` or, where that is NaN, a `share` of labels."""

    inputs: Inputs
    value: np.ndarray
    error: np.ndarray  # the value's standard deviation, beyond the usual noise
    share: np.ndarray  # of the labels that lie above the threshold
    threshold: float


def updated(prior: Posterior, hyper: Hyperparameters, data: Observations) -> Posterior:
    """The posterior after more observations.

    Labels have a probit likelihood, handled by Laplace's approximation with Newton's method
    (Rasmussen and Williams, section 3.4). A value with residual r is weighted as in a Student-t
    fit, by (ν + 1) / (ν + r²/σ²) up to one, so that an outlier counts for less.
    """
    from scipy.linalg import blas, cho_solve, cholesky, lapack

    inputs, value, measured = data.inputs, data.value, ~np.isnan(data.value)
    if not len(inputs):
        return prior
    inducing = _extended(prior.inducing, hyper, inputs[:: len(inputs) // MAX_CANDIDATES + 1])
    old, size = len(prior.inducing), len(inducing)
    root = cholesky(kernel.covariance(inducing, inducing, hyper), lower=True)
    root_inverse = lapack.dtrtri(root, lower=True)[0]
    cross = kernel.covariance(inputs, inducing, hyper, np.float32)
    basis = _times_upper(cross, root_inverse.T)
    weights = np.pad(prior.alpha @ root[:old, :old], (0, size - old))
    explained, precision = root[:old, :old].T @ prior.factor, np.eye(size)
    precision[:old, :old] = np.linalg.inv(np.eye(old) - explained @ explained.T)
    prior_information = precision @ weights
    # The variance that the basis cannot express counts as noise.
    left_out = kernel.prior_variance(inputs, hyper) - np.einsum("ij,ij->i", basis, basis)
    noise = hyper.noise**2 + data.error**2 + np.maximum(left_out, 0)
    prior_mean, robust_weight, counted = hyper.prior_mean(inputs), 1.0, np.zeros(len(inputs))
    fitted = prior_mean + basis @ weights.astype(np.float32)
    for step in range(MAX_NEWTON_STEPS):
        target, weight = _pseudo_observations(fitted, data.share, data.threshold, np.sqrt(noise))
        if step == 1:  # Reweighting more than once would also remove a lone true extreme.
            z_squared = (value - fitted)[measured] ** 2 / noise[measured]
            robust_weight = np.minimum((STUDENT_DEGREES + 1) / (STUDENT_DEGREES + z_squared), 1)
        target[measured], weight[measured] = value[measured], robust_weight / noise[measured]
        precision += _gram(basis, weight - counted)
        factor, counted = cholesky(precision, lower=True), weight
        information = (weight * (target - prior_mean)).astype(np.float32) @ basis
        weights = cho_solve((factor, True), prior_information + information)
        before, fitted = fitted, prior_mean + basis @ weights.astype(np.float32)
        if np.abs(fitted - before).max() < hyper.noise / 50 or (step and measured.all()):
            break
    # RRᵀ = L⁻ᵀ (I - Σ) L⁻¹, for the weights' covariance Σ. So R = L⁻ᵀU, where UUᵀ = I - Σ and U is
    # upper triangular: the Cholesky factor with rows and columns in reverse order.
    reduction = (1 + 1e-9) * np.eye(size) - positive_definite_inverse(precision)
    upper = np.flip(cholesky(np.flip(reduction), lower=True))
    triangle = blas.dtrmm(1, root_inverse, upper, lower=True, trans_a=True)[_upper_half(size)]
    alpha = weights @ root_inverse
    return Posterior(inducing, alpha.astype(np.float32), triangle.astype(np.float32))


def _times_upper(rows: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """rows @ upper, in place and in single precision, for an upper triangular matrix.

    SciPy holds Python's lock through each call, so long ones would stall a thread that is storing.
    """
    from scipy.linalg import blas

    lower = np.asfortranarray(upper.T, np.float32)
    for block in np.array_split(rows, len(rows) // _ROWS_A_CALL + 1):
        block[:] = blas.strmm(1, lower, block.T, lower=True, overwrite_b=True).T
    return rows


def _upper_half(size: int) -> np.ndarray:
    return ~np.tri(size, k=-1, dtype=bool)


def _blocks(inputs: Inputs) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, len(inputs), BLOCK)]


def _gram(basis: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Σ wᵢ φᵢ φᵢᵀ over the rows. Rows of zero weight cost nothing."""
    total = np.zeros((basis.shape[1],) * 2)
    for sign in (1, -1):
        if len(rows := np.flatnonzero(sign * weight > 0)):
            for block in np.array_split(rows, len(rows) // BLOCK + 1):
                scaled = basis[block].astype(float)
                scaled *= np.sqrt(sign * weight[block])[:, None]
                total += sign * (scaled.T @ scaled)
    return total


def _pseudo_observations(
    fitted: np.ndarray, share: np.ndarray, threshold: float, deviation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and precision of the Gaussian that matches the labels' likelihood at `fitted`."""
    from scipy.special import erfcx

    z = (fitted - threshold) / deviation
    up, down = (np.sqrt(2 / np.pi) / erfcx(-side * z / np.sqrt(2)) for side in (1, -1))
    slope = share * up - (1 - share) * down
    curvature = np.maximum(share * up * (up + z) + (1 - share) * down * (down - z), 1e-9)
    return fitted + deviation * slope / curvature, curvature / deviation**2


def _extended(inducing: Inputs, hyper: Hyperparameters, candidates: Inputs) -> Inputs:
    """Add inducing alloys until no candidate has more than a ninth of the noise variance left."""
    inputs = inducing + candidates
    covariance = kernel.covariance(inputs, inputs, hyper)
    tolerance = (hyper.noise / 3) ** 2
    pivots, _ = pivoted_cholesky(
        covariance.diagonal(), covariance.__getitem__, MAX_INDUCING, tolerance, len(inducing)
    )
    return inputs[pivots]

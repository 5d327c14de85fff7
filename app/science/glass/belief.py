"""A sparse Gaussian process that can take in more results without the ones it has seen.

Its basis functions are the columns of a pivoted Cholesky factor of the kernel. New anchors add
columns and leave the old ones alone, so an earlier posterior is exactly the next prior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.science.glass import kernel
from app.science.glass.kernel import Scales, Sites

MOST_ANCHORS = 600
BLOCK = 512  # alloys whose covariances fit the processor's cache
STUDENT_DEGREES = 4


@dataclass(frozen=True)
class Belief:
    """A normal distribution over the weights of the basis functions."""

    anchors: Sites
    to_basis: np.ndarray  # the inverse Cholesky factor of the anchors' covariance
    weight: np.ndarray  # the mean
    spread: np.ndarray  # the weights' covariance is spread.T @ spread

    @classmethod
    def blank(cls, no_sites: Sites) -> "Belief":
        return cls(no_sites, np.zeros((0, 0)), np.zeros(0), np.zeros((0, 0)))

    def mean(self, sites: Sites, scales: Scales) -> np.ndarray:
        pull = (self.weight @ self.to_basis).astype(np.float32)
        mean = kernel.expectation(sites, scales)
        for start in range(0, len(sites), BLOCK):
            block = slice(start, start + BLOCK)
            mean[block] += kernel.covariance(sites[block], self.anchors, scales, np.float32) @ pull
        return mean

    def variance(self, sites: Sites, scales: Scales) -> np.ndarray:
        """Of the number itself; a measurement adds its noise."""
        variance = kernel.variance(sites, scales)
        for start in range(0, len(sites), BLOCK):
            block = slice(start, start + BLOCK)
            variance[block] -= (self.explained(sites[block], scales) ** 2).sum(axis=1)
        return np.maximum(variance, 0)

    def explained(self, sites: Sites, scales: Scales) -> np.ndarray:
        """E such that the data has lowered the covariance of two sites by the product of rows."""
        return kernel.covariance(sites, self.anchors, scales, np.float32) @ self._explains

    @cached_property
    def _explains(self) -> np.ndarray:
        spread = self.spread.astype(float)
        lowered = (1 + 1e-5) * np.eye(len(spread)) - spread.T @ spread
        return (self.to_basis.T @ np.linalg.cholesky(lowered)).astype(np.float32)


def updated(
    prior: Belief, scales: Scales, sites: Sites, value: np.ndarray, share: np.ndarray, edge: float
) -> Belief:
    """Learn a `value` at each site or, where that is NaN, the `share` of labels above `edge`.

    Labels get a probit likelihood, by Laplace's approximation. A value that its neighbours
    contradict is trusted less, by the weight of a Student-t fit.
    """
    from scipy.linalg import block_diag, cho_solve, cholesky, solve_triangular

    anchors, to_basis, basis = _extended(prior, scales, sites)
    added = len(anchors) - len(prior.anchors)
    root = np.linalg.inv(prior.spread.astype(float))
    prior_precision = block_diag(root @ root.T, np.eye(added)) if len(root) else np.eye(added)
    weight = np.pad(prior.weight, (0, added))
    prior_pull = prior_precision @ weight
    # What the basis cannot express counts as noise.
    noise = scales.noise**2 + np.maximum(kernel.variance(sites, scales) - (basis**2).sum(1), 0)
    expected, measured = kernel.expectation(sites, scales), ~np.isnan(value)
    trust = np.ones(measured.sum())
    for step in range(8):
        fitted = expected + basis @ weight
        target, precision = _label_as_value(fitted, share, edge, np.sqrt(noise))
        if step == 1:  # only once: repeated, it would talk itself out of a lone, true surprise
            misfit = (value - fitted)[measured] ** 2 / noise[measured]
            trust = np.minimum((STUDENT_DEGREES + 1) / (STUDENT_DEGREES + misfit), 1)
        target[measured], precision[measured] = value[measured], trust / noise[measured]
        scaled = basis * np.sqrt(precision)[:, None]
        factor = cholesky(prior_precision + scaled.T @ scaled, lower=True)
        weight = cho_solve((factor, True), prior_pull + (precision * (target - expected)) @ basis)
        if np.abs(expected + basis @ weight - fitted).max() < scales.noise / 50:
            break
    spread = solve_triangular(factor, np.eye(len(factor)), lower=True)
    return Belief(anchors, to_basis.astype(np.float32), weight, spread.astype(np.float32))


def _label_as_value(
    fitted: np.ndarray, share: np.ndarray, edge: float, deviation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The value and precision whose parabola matches the labels' log-likelihood at `fitted`."""
    from scipy.special import erfcx

    z = (fitted - edge) / deviation
    up, down = (np.sqrt(2 / np.pi) / erfcx(-side * z / np.sqrt(2)) for side in (1, -1))
    slope = share * up - (1 - share) * down
    curvature = np.maximum(share * up * (up + z) + (1 - share) * down * (down - z), 1e-9)
    return fitted + deviation * slope / curvature, curvature / deviation**2


def _extended(prior: Belief, scales: Scales, sites: Sites) -> tuple[Sites, np.ndarray, np.ndarray]:
    """Make anchors of the sites that the basis expresses worst. Also gives the sites' basis."""
    from scipy.linalg import solve_triangular

    old = len(prior.anchors)
    basis = np.zeros((MOST_ANCHORS, len(sites)))
    basis[:old] = prior.to_basis @ kernel.covariance(sites, prior.anchors, scales).T
    left = kernel.variance(sites, scales) - (basis**2).sum(axis=0)
    chosen: list[int] = []
    for column in range(old, MOST_ANCHORS):
        worst = int(left.argmax())
        if left[worst] < (scales.noise / 3) ** 2:
            break
        shared = kernel.covariance(sites, sites[worst : worst + 1], scales)[:, 0]
        basis[column] = (shared - basis[:column, worst] @ basis[:column]) / np.sqrt(left[worst])
        left -= basis[column] ** 2
        chosen.append(worst)
    size = old + len(chosen)
    factor = np.zeros((size, size))
    factor[:old, :old] = np.linalg.inv(prior.to_basis.astype(float))
    factor[old:] = basis[:size, chosen].T
    to_basis = solve_triangular(factor, np.eye(size), lower=True)
    return prior.anchors + sites[np.array(chosen, dtype=np.intp)], to_basis, basis[:size].T

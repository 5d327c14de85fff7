"""The property model's Gaussian process (Rasmussen and Williams 2006, chapters 2 and 5).

    k(u, u') = signal / (1 + |φ(u) - φ(u')|²) + Σ trendᵢ uᵢuᵢ' + 1,    φᵢ(u) = uᵢ / lengthᵢ

The inputs u are (n, inputs), as `Encoding` gives them, and the targets y have variance 1. The
rational quadratic mixes broad shapes with local detail, the linear term carries trends beyond the
results, and the constant is the variance of the unknown mean. In φ, a share is first raised to a
fitted power, since the first few percent of an element often matter more than the next twenty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from alloyloop.science import gaussian_process as gp
from alloyloop.science.search.encoding import Kind


class LogNormal(NamedTuple):
    median: float
    sd: float  # of the logarithm
    shared_sd: float = 0  # of a further factor that all inputs of a kind share


# docs/methods/properties.md lists the tables and simulators that these priors were chosen on.
# Most of the conditions that a lab logs but does not search have no effect, and a few a strong one,
# so the priors for those held ones are weak and wide.
LENGTH_PRIORS: dict[Kind, LogNormal] = {
    "share": LogNormal(0.8, 0.4, 0.5),
    "descriptor": LogNormal(4, 0.5, 0.7),
    "condition": LogNormal(1, 0.6, 0.4),
    "held": LogNormal(3, 1.5, 0.7),
    "choice": LogNormal(6, 0.4, 0.7),
    "calculation": LogNormal(3, 0.7),
}
TREND_PRIORS: dict[Kind, LogNormal] = {
    "share": LogNormal(0.03, 0.5, 1.5),
    "descriptor": LogNormal(0.25, 1, 1.5),
    "condition": LogNormal(1, 1, 1),
    "held": LogNormal(0.1, 2, 1),
    "choice": LogNormal(0.05, 0.5, 1),
    "calculation": LogNormal(4, 1.5),
}
POWER_PRIOR = LogNormal(0.55, 0.5)
SIGNAL_PRIOR = LogNormal(2.5, 0.7)
NOISE_PRIOR = LogNormal(0.02, 1.5)
MIN_DESCRIPTOR_EVIDENCE = 1.0  # by how much they must raise the log likelihood, or be left out
FANTASY_NOISE = 0.005  # the variance of a result that is assumed and not yet measured
SHARE_OFFSET = 0.005  # without it, a small power would set a trace far apart from none
_BLOCK = 512  # rows at a time, so that the work stays in the cache


@dataclass(frozen=True)
class Kernel:
    """The hyperparameters. `trends`, `signal` and `noise` are variances."""

    lowest_shares: np.ndarray  # of the first inputs, which are the shares
    lengths: np.ndarray
    trends: np.ndarray
    power: float
    signal: float
    noise: float

    def features(self, inputs: np.ndarray) -> np.ndarray:
        """(n, 2 inputs + 1): φ, then columns whose dot product is the rest of k."""
        count, low = len(self.lowest_shares), self.lowest_shares
        shares, bent, centred = inputs[:, :count], inputs.copy(), inputs.copy()
        # Both are scaled so that the searched range of each share is about 1 wide.
        bent[:, :count] = (shares + SHARE_OFFSET) ** self.power / (1 - low**POWER_PRIOR.median)
        centred[:, :count] = (shares - low) / (1 - low) - 1 / max(count, 2)
        ones = np.ones((len(inputs), 1))
        return np.hstack([bent / self.lengths, centred * np.sqrt(self.trends), ones])

    def covariance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """k between two sets of features, as (len(a), len(b))."""
        width = len(self.lengths)
        covariance = gp.rational_quadratic(a[:, :width], b[:, :width], self.signal)
        covariance += a[:, width:] @ b[:, width:].T
        return covariance

    def variance(self, features: np.ndarray) -> np.ndarray:
        linear = features[:, len(self.lengths) :]
        return self.signal + np.einsum("ij,ij->i", linear, linear)

    def l_inverse(self, features: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The inverse Cholesky factor for observations with these noise variances."""
        jitter = 1e-10 * self.variance(features)
        return gp.inverse_cholesky(self.covariance(features, features) + np.diag(noise + jitter))


def fit_kernel(
    inputs: np.ndarray,
    kinds: Sequence[Kind],
    lowest_shares: np.ndarray,
    y: np.ndarray,
    stated_variance: np.ndarray,
) -> Kernel:
    """The maximum a posteriori hyperparameters, by L-BFGS-B with analytic gradients.

    `stated_variance` (n,) is noise that is known for each result, on top of the fitted noise.
    """
    from scipy.optimize import minimize

    width, shares = len(kinds), len(lowest_shares)
    priors = [table[kind] for table in (LENGTH_PRIORS, TREND_PRIORS) for kind in kinds]
    medians, sds, shared = np.array([*priors, POWER_PRIOR, SIGNAL_PRIOR, NOISE_PRIOR]).T
    group = np.array([*kinds, *(f"{kind} trend" for kind in kinds), "", "", ""])
    # The optimiser moves z, which is standard normal under the prior and so well conditioned.
    root = np.linalg.cholesky(np.diag(sds**2) + (group[:, None] == group) * shared**2)
    log_shares = np.log(inputs[:, :shares] + SHARE_OFFSET)

    def kernel_at(z: np.ndarray) -> Kernel:
        theta = medians * np.exp((root @ z).clip(-9, 9))
        return Kernel(lowest_shares, theta[:width], theta[width:-3], *theta[-3:].tolist())

    def negative_log_posterior(z: np.ndarray) -> tuple[float, np.ndarray]:
        kernel = kernel_at(z)
        features = kernel.features(inputs)
        phi, linear = features[:, :width], features[:, width:]
        k = gp.rational_quadratic(phi, phi, kernel.signal)
        noise = kernel.noise + stated_variance + 1e-10 * kernel.variance(features)
        value, by_k = gp.log_marginal_likelihood(k + linear @ linear.T + np.diag(noise), y)
        # ∂k/∂r² = -k²/signal, and ∂r²/∂log lengthᵢ = -2 (φᵢ - φᵢ')². `by_phi` is -∂/∂log φ.
        by_signal = by_k * k
        w = by_signal * k
        by_phi = phi * (w.sum(axis=1, keepdims=True) * phi - w @ phi) * (4 / kernel.signal)
        by_power = -kernel.power * (by_phi[:, :shares] * log_shares).sum()
        by_trends = ((by_k @ linear) * linear).sum(axis=0)[:-1]
        by_rest = [by_power, by_signal.sum(), kernel.noise * by_k.trace()]
        gradient = np.concatenate([by_phi.sum(axis=0), by_trends, by_rest])
        return z @ z / 2 - value, z - gradient @ root

    start, bounds = np.zeros(len(medians)), [(-5, 5)] * len(medians)
    options = {"ftol": 1e-3, "maxiter": 30}
    found = minimize(negative_log_posterior, start, jac=True, bounds=bounds, options=options)
    return _with_descriptors_if_favoured(kernel_at(found.x), kinds, inputs, y, stated_variance)


def _with_descriptors_if_favoured(
    kernel: Kernel, kinds: Sequence[Kind], inputs: np.ndarray, y: np.ndarray, stated: np.ndarray
) -> Kernel:
    """Where they explain nothing, they would only send the search to their own extremes."""
    kept = np.array(kinds) != "descriptor"
    lengths, trends = np.where(kept, kernel.lengths, np.inf), kernel.trends * kept
    plain = replace(kernel, lengths=lengths, trends=trends)

    def log_likelihood(one: Kernel) -> float:
        l_inverse = one.l_inverse(one.features(inputs), one.noise + stated)
        return np.log(l_inverse.diagonal()).sum() - ((l_inverse @ y) ** 2).sum() / 2

    favoured = log_likelihood(kernel) > log_likelihood(plain) + MIN_DESCRIPTOR_EVIDENCE
    return kernel if favoured else plain


@dataclass(frozen=True)
class Posterior:
    """The process given n observations at `features`, with alpha = K⁻¹y."""

    kernel: Kernel
    features: np.ndarray
    alpha: np.ndarray
    l_inverse: np.ndarray

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and standard deviation of the true value, without measurement noise."""
        mean, variance = np.empty(len(features)), self.kernel.variance(features)
        for start in range(0, len(features), _BLOCK):
            block = slice(start, start + _BLOCK)
            cross = self.kernel.covariance(features[block], self.features)
            mean[block] = cross @ self.alpha
            variance[block] = gp.predictive_variance(
                variance[block], cross.astype("f4"), self._single
            )
        return mean, np.sqrt(np.maximum(variance, 1e-12))

    @cached_property
    def _single(self) -> np.ndarray:
        """The product with L⁻¹ is most of a search's time, and single precision halves it."""
        return self.l_inverse.astype("f4")

    def fantasize(self, features: np.ndarray) -> Self:
        """Condition on one more point, (1, features), coming out as predicted (kriging believer).

        The mean stays as it is, and the variance there falls to nearly zero. With the fitted noise
        it would stay large, and a batch would crowd one spot.
        """
        cross = self.kernel.covariance(features, self.features)[0]
        own = self.kernel.variance(features)[0] * (1 + 1e-8) + FANTASY_NOISE
        return replace(
            self,
            features=np.vstack([self.features, features]),
            alpha=np.r_[self.alpha, 0],
            l_inverse=gp.extend_inverse_cholesky(self.l_inverse, cross, own),
        )

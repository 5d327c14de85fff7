"""Variational inference for the weights, with Student-t scatter on each gun of each run.

Scatter as a scale mixture of normals follows Tipping and Lawrence (2005); the learned prior
variances follow MacKay's (1992) fixed point for the marginal likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np

from alloyloop.science.deposition.rates.basis import Term
from alloyloop.science.deposition.rates.observations import Observations
from alloyloop.science.deposition.student_t import most_probable_sd, t_weights
from alloyloop.science.gaussian_process import positive_definite_inverse

# Chosen by comparing variants on the log of Johnson 2024 and on two simulators.
SCATTER_MEDIAN = 0.06
SCATTER_LOG_SD = 0.9  # of the log-normal prior on the scatter
REACTIVE_SCATTER_MEDIAN = 0.08
GUN_POOLING = 30.0  # how many observations the chamber's scatter is worth to one gun's
LEARNED_LOG_SD = 1.0
ROUNDS = 10
INITIAL_SD_FACTOR = 3  # times its median: an sd that starts small tends to stay there
WILD_SCALES = 6.0  # Student-t scales; about one gun in a hundred lands further out
WILD_FACTOR = 1.35  # and a smaller miss is not reported, however steady the chamber
GROSS_FACTOR, GROSS_MEDIANS, MIN_RUNS_FOR_GROSS = 4.0, 40, 6


@dataclass(frozen=True)
class Scatter:
    """The Student-t `scale` of each gun's log rate from run to run, and the sd of its logarithm.

    `scale` is (2, guns) and `log_sd` (2,): for runs in pure argon, and for reactive ones.
    """

    scale: np.ndarray
    log_sd: np.ndarray

    def of(self, reactive: bool) -> tuple[np.ndarray, float]:
        return self.scale[int(reactive)], self.log_sd[int(reactive)]


@dataclass(frozen=True)
class Posterior:
    """`mean` and `covariance` run over the guns' columns in order, then any tooling factors.

    On a run, the model's log rate is the expected one plus `fitted` (runs, guns), and the true one
    differs from that by `run_effects` (runs, guns). `outlying` is their size over the limit for a
    wild run. `learned_sd` holds the learned terms' prior standard deviations by name.
    `first_errors` is (2, runs, guns): each log rate's leave-one-out error and its variance in the
    first round, before any spread has grown to make room for a slip.
    """

    mean: np.ndarray
    covariance: np.ndarray
    scatter: Scatter
    fitted: np.ndarray
    fitted_covariance: np.ndarray
    run_effects: np.ndarray
    outlying: np.ndarray
    learned_sd: dict[str, float]
    first_errors: np.ndarray


def infer(
    terms: Sequence[Sequence[Term]],
    expected: np.ndarray,
    observations: Observations,
    tooling: Term,
    reactive: np.ndarray,
    confirmed: np.ndarray,
) -> Posterior:
    """`terms` holds each gun's columns, and `expected` (runs, guns) the prior log rates.

    Each round linearises the measurements (Gauss-Newton), and then updates in turn:

        weights       Σ = (Λ + Bᵀ P B)⁻¹, μ = Σ Bᵀ h, for prior precision Λ and sites (P, h)
        t weights     (ν + 1) / (ν + E[run effect²] / scatter²)
        variances     sum of squares / effective degrees of freedom, under a log-normal prior

    Wild runs count towards the scatter. Unless `confirmed`, they are left out of the last update.
    """
    count, guns = expected.shape
    terms = [*terms, *[[tooling]] * observations.tooling.shape[2]]
    blocks = [np.hstack([term.columns for term in own]) for own in terms]
    flat = [term for own in terms for term in own]
    names = np.repeat([t.name for t in flat], [t.columns.shape[1] for t in flat])
    # A weight that no run bears on, such as a gas's in pure argon, waits for the last update.
    seen: np.ndarray = np.concatenate([observations.weights, observations.tooling], 2).sum(1) > 0
    used = [block[rows].any(axis=0) for block, rows in zip(blocks, seen.T, strict=True)]
    used_blocks = [
        block.compress(columns, axis=1) for block, columns in zip(blocks, used, strict=True)
    ]
    used_names = names[np.concatenate(used)]
    medians = {term.name: term.sd for term in flat if term.learned}
    learned = {name: np.flatnonzero(used_names == name) for name in medians}
    prior = _prior_precision(flat, used_names)

    learned_sd = {name: INITIAL_SD_FACTOR * median for name, median in medians.items()}
    scale = np.full((count, guns), 0.15)  # from above, so that no run starts out as an outlier
    variance, departure = scale**2, np.zeros((count, guns))
    for done in range(ROUNDS):
        precision, information = _sites(observations, expected, departure, variance)
        prior_sd = learned_sd.copy()
        for name, columns in learned.items():
            prior[columns, columns] = prior_sd[name] ** -2
        mean, covariance, fitted, fitted_covariance = _update(
            used_blocks, prior, precision, information
        )

        effects = variance * (information - np.einsum("rgh,rh->rg", precision, fitted))[:, :guns]
        dof = (
            variance
            * np.einsum("rgg->rg", precision - precision @ fitted_covariance @ precision)[:, :guns]
        )
        if not done:
            first_errors = np.array([effects, variance]) / dof.clip(1e-6)
        departure = (fitted[:, :guns] + effects).clip(-20, 20)
        weights = t_weights((effects**2 + variance * (1 - dof)) / scale**2)
        scatter = _scatter(weights * effects**2, dof, reactive)
        scale = scatter.scale[reactive.astype(int)]
        variance = np.maximum(scale**2 / weights, _gross_errors(effects, dof, variance) ** 2)
        for name, columns in learned.items():
            term_dof = (1 - covariance[columns, columns] / learned_sd[name] ** 2).sum()
            squares = (mean[columns] ** 2).sum()
            learned_sd[name] = most_probable_sd(squares, term_dof, medians[name], LEARNED_LOG_SD)

    outlying = np.abs(effects) / np.maximum(WILD_SCALES * scale, np.log(WILD_FACTOR))
    outlying[confirmed] = 0
    wild = (outlying > 1).any(axis=1)
    precision[wild], information[wild] = 0, 0
    prior = _prior_precision([t._replace(sd=prior_sd.get(t.name, t.sd)) for t in flat], names)
    mean, covariance, fitted, fitted_covariance = _update(blocks, prior, precision, information)
    fitted, fitted_covariance = fitted[:, :guns], fitted_covariance[:, :guns, :guns]
    return Posterior(
        mean,
        covariance,
        scatter,
        fitted,
        fitted_covariance,
        effects,
        outlying,
        learned_sd,
        first_errors,
    )


def _update(
    blocks: Sequence[np.ndarray], prior: np.ndarray, precision: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights' mean and covariance, and those of each run's fitted values.

    B has a block of (runs, columns) for each gun and each tooling factor.
    """
    spans = [slice(*ends) for ends in pairwise(accumulate([0, *(b.shape[1] for b in blocks)]))]
    pairs, upper = list(combinations_with_replacement(range(len(blocks)), 2)), prior.copy()
    for g, h in pairs:
        upper[spans[g], spans[h]] += (blocks[g].T * precision[:, g, h]) @ blocks[h]
    covariance = positive_definite_inverse(upper)
    mean = covariance @ np.concatenate([b.T @ information[:, g] for g, b in enumerate(blocks)])
    fitted = np.column_stack([b @ mean[span] for b, span in zip(blocks, spans, strict=True)])
    fitted_covariance = np.zeros_like(precision)
    for g, h in pairs:
        product = blocks[g] @ covariance[spans[g], spans[h]]
        fitted_covariance[:, g, h] = fitted_covariance[:, h, g] = np.vecdot(product, blocks[h])
    return mean, covariance, fitted, fitted_covariance


def _prior_precision(terms: Sequence[Term], names: np.ndarray) -> np.ndarray:
    precision = np.zeros((len(names), len(names)))
    for term in {term.name: term for term in terms}.values():
        columns = np.flatnonzero(names == term.name)
        # The inverse of (1 - ρ) I + ρ 11ᵀ, by Sherman and Morrison.
        common = term.correlation / (1 + term.correlation * (len(columns) - 1))
        inverse = (np.eye(len(columns)) - common) / (1 - term.correlation)
        precision[columns[:, None], columns] = inverse / term.sd**2
    return precision


def _sites(
    observations: Observations, expected: np.ndarray, departure: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each run's Gaussian likelihood for its guns' departures, in natural parameters."""
    jacobian, innovation = observations.linearised(expected + departure)
    innovation = innovation + np.einsum("rmg,rg->rm", jacobian, departure)
    noise = (jacobian * variance[:, None, :]) @ jacobian.mT
    noise += observations.variance[..., None] * np.eye(innovation.shape[1])
    noise += 1e4 * observations.relative[..., None] * observations.relative[:, None, :]
    jacobian = np.concatenate([jacobian, observations.tooling], axis=2)
    weighted = np.linalg.solve(noise, jacobian).mT
    return weighted @ jacobian, np.einsum("rgm,rm->rg", weighted, innovation)


def _gross_errors(effects: np.ndarray, dof: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """(runs, guns): the leave-one-out errors that are far beyond all others, and elsewhere zero.

    A mistyped power is far from every other run, so the basis could bend to fit it, and its run
    effect alone would not show it up.
    """
    seen = dof > 0.01
    if seen.any(axis=1).sum() < MIN_RUNS_FOR_GROSS:
        return np.zeros_like(effects)
    errors = np.abs(effects) / dof.clip(0.01) * seen
    gross = errors > max(np.log(GROSS_FACTOR), GROSS_MEDIANS * np.median(errors[seen]))
    return errors * (gross & (errors**2 * dof > 9 * variance))


def _scatter(squares: np.ndarray, dof: np.ndarray, reactive: np.ndarray) -> Scatter:
    """Each gun's scale, drawn towards the chamber's, which is drawn towards the prior's median."""
    groups = np.array([~reactive, reactive], float)
    squares, dof = groups @ squares, (groups @ dof).clip(0)
    chamber = np.array(
        [
            [most_probable_sd(squares[group].sum(), dof[group].sum(), median, SCATTER_LOG_SD)]
            for group, median in enumerate([SCATTER_MEDIAN, REACTIVE_SCATTER_MEDIAN])
        ]
    )
    scale = np.sqrt((squares + GUN_POOLING * chamber**2) / (dof + GUN_POOLING))
    # With 3 degrees of freedom, each residual brings a Fisher information of 1 on the log scale.
    return Scatter(scale, (SCATTER_LOG_SD**-2 + dof.sum(axis=1)) ** -0.5)

"""How composition varies across a wafer that was not rotated.

Each element's flux is the exponential of a quadratic in x and y, and the film is their mixture.
Positions are (spots, 2) in mm from the wafer's centre.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alloyloop.errors import BadInput
from alloyloop.science.composition import Composition, normalised
from alloyloop.science.rows import softmax

Array = NDArray[np.float64]

UNIT_MM = 40.0  # positions are divided by this, so that coefficients are of order one
# Set by hand, not fitted. The prior leaves level and gradient free and keeps the curvature small.
PRIOR_SD = np.array([10, 2, 2, 0.3, 0.3, 0.3])  # of the coefficients of 1, x, y, x², xy, y²
MEASUREMENT_SD = 0.005  # of a fraction: 0.5 at.%
MAX_ITERATIONS, FOLDS = 30, 9


@dataclass(frozen=True)
class Spread:
    elements: tuple[str, ...]
    coefficients: Array  # (terms, elements) of the log flux; only differences along a row matter

    @classmethod
    def of(cls, log_flux: Mapping[str, Sequence[float]]) -> "Spread":
        return cls(tuple(log_flux), np.array([*log_flux.values()]).T)

    @classmethod
    def even(cls, film: Mapping[str, float]) -> "Spread":
        return cls(tuple(film), np.eye(6, 1) * np.log([*film.values()]))

    def log_flux(self) -> dict[str, list[float]]:
        return dict(zip(self.elements, self.coefficients.T.tolist(), strict=True))

    def through(self, positions_mm: Array, films: Sequence[Mapping[str, float]]) -> "Spread":
        """The same gradients, at the level that best matches these films in log-ratios."""
        if not films:
            return self
        shares = [[max(film.get(e, 0), 0.01) for e in self.elements] for film in films]
        shift = np.log(shares / self.at_percent(positions_mm)).mean(axis=0)
        return Spread(self.elements, self.coefficients + np.eye(6, 1) * (shift - shift.mean()))

    def at_percent(self, positions_mm: Array) -> Array:
        """(spots, elements)."""
        return 100 * softmax(terms(positions_mm) @ self.coefficients)

    def compositions(self, positions_mm: Array) -> list[Composition]:
        rows = self.at_percent(positions_mm).tolist()
        return [dict(zip(self.elements, row, strict=True)) for row in rows]


def terms(positions_mm: Array) -> Array:
    x, y = np.asarray(positions_mm, dtype=float).T / UNIT_MM
    return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])


def fractions(films: Sequence[Mapping[str, float]]) -> tuple[tuple[str, ...], Array]:
    """The elements, and (films, elements) fractions whose rows sum to one."""
    elements = tuple(sorted({e for film in films for e, share in film.items() if share > 0}))
    shares = np.array([[film.get(e, 0) for e in elements] for film in films], dtype=float)
    return elements, shares / shares.sum(axis=1, keepdims=True)


def spans_an_area(positions_mm: Array) -> bool:
    """False of spots along one line, which say nothing of the gradient across it."""
    if len(positions_mm) < 3:
        return False
    across, along = np.linalg.eigvalsh(np.cov(np.transpose(positions_mm)))
    return bool(across > 0.01 * along > 0)


def fit_spread(positions_mm: Array, films: Sequence[Mapping[str, float]]) -> Spread:
    """Ridge-penalised non-linear least squares, by Gauss-Newton with steps of at most 1.

    With φ the (6,) quadratic terms of a position and c the (elements,) measured fractions there,

        B = argmin Σ |c − softmax(φᵀB)|² / MEASUREMENT_SD² + Σ (B / PRIOR_SD)².

    Residuals are fractions, not logarithms, so that a trace or a zero does not dominate.
    Three spots fix the gradients; six or more, the curvature too. `films` are in at.%.
    """
    if not spans_an_area(positions_mm):
        raise BadInput("Modelling compositions takes three or more spots that are not in a line.")
    elements, shares = fractions(films)
    basis, count = terms(positions_mm), len(elements)
    ridge = (MEASUREMENT_SD / PRIOR_SD) ** 2
    start = np.log(np.maximum(shares, 0.005))
    coefficients = np.linalg.solve(basis.T @ basis + np.diag(100 * ridge), basis.T @ start)
    pairs = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
    for _ in range(MAX_ITERATIONS):
        model = softmax(basis @ coefficients)
        jacobian = model[:, :, None] * (np.eye(count) - model[:, None, :])
        blocks = (pairs.T @ (jacobian @ jacobian).reshape(len(basis), -1)).reshape(
            6, 6, count, count
        )
        hessian = blocks.transpose(0, 2, 1, 3).reshape(6 * count, -1)
        gradient = basis.T @ (jacobian @ (shares - model)[:, :, None])[:, :, 0]
        step = np.linalg.solve(
            hessian + np.diag(np.repeat(ridge, count)),
            (gradient - ridge[:, None] * coefficients).ravel(),
        )
        size = np.abs(step).max()
        coefficients += step.reshape(6, count) / max(1, size)
        if size < 1e-4:
            break
    return Spread(elements, coefficients - coefficients.mean(axis=1, keepdims=True))


def held_out_error(positions_mm: Array, films: Sequence[Mapping[str, float]]) -> float | None:
    """The k-fold cross-validated mean absolute error in at.%; None with too few spots."""
    errors = []
    for fold in range(min(len(films), FOLDS)):
        out = np.arange(len(films)) % FOLDS == fold
        if not spans_an_area(positions_mm[~out]):
            return None
        spread = fit_spread(positions_mm[~out], [films[i] for i in np.flatnonzero(~out).tolist()])
        for i, row in zip(
            np.flatnonzero(out).tolist(), spread.at_percent(positions_mm[out]), strict=True
        ):
            film = normalised(films[i])
            errors.append(np.abs(row - [film.get(e, 0) for e in spread.elements]).mean())
    return float(np.mean(errors)) if errors else None

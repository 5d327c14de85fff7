"""Results that lie close together, pooled into one."""

from dataclasses import dataclass

import numpy as np

from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.evidence import OUTCOMES, Evidence, Outcome
from alloyloop.science.glass.kernel import WIDTH
from alloyloop.science.glass.table import SYMBOLS

CELL_FRACTION = 0.06  # results this close together count as one
MAX_CELLS = 5000  # the inducing alloys could not tell more apart


@dataclass(frozen=True)
class Cells:
    """Neighbouring spots of a wafer share their errors, so a cell counts as one observation."""

    alloys: Alloys  # each cell's mean composition
    fwhm: np.ndarray  # the median, weighted by precision; NaN for a cell of labels
    fwhm_error: np.ndarray  # of the cell's most precise width
    share: dict[Outcome, np.ndarray]  # of the labels that are true; NaN where none says


def pooled(evidence: Evidence) -> Cells:
    """Past `MAX_CELLS`, the cells grow in steps of a fifth."""
    for coarser in 1.2 ** np.arange(12):
        keys = evidence.alloys.checksums(CELL_FRACTION * coarser) + np.isnan(evidence.fwhm)
        if np.count_nonzero(np.diff(np.sort(keys))) < MAX_CELLS:
            break
    _, cell, count = np.unique(keys, return_inverse=True, return_counts=True)
    order, start = np.argsort(cell + np.nan_to_num(evidence.fwhm) / 2), np.cumsum(count) - count
    errors = evidence.fwhm_error[order]
    median = _weighted_medians(evidence.fwhm[order], 1 / (1 + (errors / WIDTH.noise) ** 2), start)
    place = cell[:, None] * len(SYMBOLS) + evidence.alloys.element
    sums = np.bincount(place.ravel(), evidence.alloys.fraction.ravel(), len(count) * len(SYMBOLS))
    sums = sums.reshape(len(count), -1)
    present = np.flatnonzero(sums.any(axis=0))
    alloys = Alloys.from_rows([SYMBOLS[index] for index in present], sums[:, present])
    share = {outcome: _share(evidence.labels(outcome), cell) for outcome in OUTCOMES}
    return Cells(alloys, median, np.minimum.reduceat(errors, start), share)


def _weighted_medians(values: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Of each run of ascending values, given where the runs start."""
    total = np.cumsum(weights)
    half = total[start] - weights[start] + np.add.reduceat(weights, start) / 2
    last = np.append(start[1:], len(values)) - 1
    low, high = (np.searchsorted(total, half + side).clip(start, last) for side in (-1e-6, 1e-6))
    return (values[low] + values[high]) / 2


def _share(labels: np.ndarray, cell: np.ndarray) -> np.ndarray:
    said = np.bincount(cell, ~np.isnan(labels))
    return np.bincount(cell, labels == 1) / np.where(said, said, np.nan)

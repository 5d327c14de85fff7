"""Widths that look like slips in typing, such as a misplaced decimal point."""

from collections.abc import Iterator

import numpy as np

from alloyloop.science.glass.alloys import indices
from alloyloop.science.glass.evidence import AMORPHOUS_FWHM, Evidence
from alloyloop.science.glass.kernel import warped
from alloyloop.science.glass.model import GlassModel

# A width is judged by up to six neighbours. These limits leave every public spot alone, and catch
# a misplaced decimal point.
NEIGHBOURS = 6
NEIGHBOUR_AT_PERCENT = 20  # L1, so that 10 at.% of one element is exchanged for others
OUTLIER_RATIO = 3
OUTLIER_GAP = 0.2  # 1/Å, after warping
WIDEST_HALO = 1.0  # 1/Å; no public spot's is wider
SURE = 0.9  # a chance of being amorphous, or of not being so, that can judge a lone width


def outliers(evidence: Evidence, prior: GlassModel) -> dict[int, str]:
    """The rows to set aside, each with the rest of a sentence that starts with its width.

    Two neighbours or more in the same system judge a width, and must all contradict it. A film at
    the edge of a glassy region has neighbours on both sides of the edge, and so is no outlier. With
    fewer, and none that agrees, the `prior` judges it, unless it has an error, as a fit's does.
    """
    measured = np.flatnonzero(evidence.fwhm > 0)
    alloys, found = evidence.alloys[measured].without_traces(), {}
    lone_system = np.full(len(evidence), -1)
    for number, (system, members) in enumerate(alloys.by_system()):
        rows = measured[members]
        if len(rows) == 1:
            lone_system[rows] = number
            continue
        near = _neighbours(100 * alloys[members].columns(indices(system)), evidence.fwhm[rows])
        own, count = evidence.fwhm[rows, None], np.count_nonzero(near > 0, axis=1)
        low, high = np.minimum(near, own), np.maximum(near, own)
        differs = (high > OUTLIER_RATIO * low) & (warped(high) - warped(low) > OUTLIER_GAP)
        unsupported = differs.sum(axis=1) == count
        lone_system[rows[unsupported & (count < 2)]] = number
        for at in np.flatnonzero(unsupported & (count >= 2)):
            found[int(rows[at])] = (
                "is far from that of similar samples, which is about "
                f"{np.nanmedian(near[at]):.2g} 1/Å"
            )
    lone = np.flatnonzero((lone_system >= 0) & (evidence.fwhm_error == 0))
    odd = {int(lone[at]): why for at, why in _unexpected(evidence[lone], prior)}
    # Slips are rare. Two surprises in one system more likely mean that the prior is wrong there.
    surprises = np.bincount(lone_system[list(odd)])
    return found | {row: why for row, why in odd.items() if surprises[lone_system[row]] == 1}


def _neighbours(at_percent: np.ndarray, fwhm: np.ndarray) -> np.ndarray:
    """(results, NEIGHBOURS + 1): the widths of each one's neighbours, padded with NaN."""
    from scipy.spatial import KDTree

    _, nearest = KDTree(at_percent).query(
        at_percent, NEIGHBOURS + 1, p=1, distance_upper_bound=NEIGHBOUR_AT_PERCENT + 1e-6
    )
    is_itself = nearest == np.arange(len(fwhm))[:, None]
    return np.where(is_itself, np.nan, np.append(fwhm, np.nan)[nearest])


def _unexpected(lone: Evidence, prior: GlassModel) -> Iterator[tuple[int, str]]:
    """Those that the prior does not expect, though it would with the decimal point moved."""
    chances = prior.likelihood(lone.alloys, "amorphous")
    for at, (fwhm, chance) in enumerate(zip(lone.fwhm.tolist(), chances.tolist(), strict=True)):
        if fwhm > WIDEST_HALO:
            yield at, "is unusually wide, and no similar sample agrees. It may be in degrees"
        elif chance > SURE and AMORPHOUS_FWHM <= 10 * fwhm < WIDEST_HALO:
            yield at, _instead("amorphous", 10 * fwhm)
        elif chance < 1 - SURE and fwhm >= AMORPHOUS_FWHM:
            yield at, _instead("crystalline", fwhm / 10)


def _instead(expected: str, fwhm: float) -> str:
    return (
        f"may be a slip for {fwhm:.3g}: this alloy was expected to be {expected}, "
        "and no similar sample agrees with it"
    )

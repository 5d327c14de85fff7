"""What a scan that shows only a halo could have hidden, and whether it can still show a glass."""

import math

import numpy as np

from alloyloop.science.diffraction.decompose import MIN_BRAGG_SHARE, Decomposition
from alloyloop.science.diffraction.layers import fringes
from alloyloop.science.diffraction.model import Peak

HIDDEN_FWHM = 0.05  # 1/Å, the peak of 13 nm grains; the size of a hidden peak is given for it
MAX_HIDDEN_SHARE = 0.25  # of the halo's height; such a peak holds about 2% of the halo's area
# Noise alone reaches the first somewhere in the window in one scan of 25. Taking off the tails
# of a substrate's line leaves small errors of its own.
SUSPECT_SIGMAS, SUSPECT_SIGMAS_BESIDE_LINES = 3.35, 3.5
# A halo has its top near 7.7 / d, for atoms d apart, and so do the strongest lines of fcc, hcp and
# bcc crystals of those atoms. They lie within about this share of the top's position.
TOP = 0.02


def limit(parts: Decomposition) -> tuple[float, str | None]:
    """The highest Bragg peak that the scan may have hidden, as a share of the halo's height.

    It is the largest, over the window, of the matched filter's height plus 1.64 standard
    deviations: a 95% upper limit. Lower peaks than MIN_BRAGG_SHARE are never counted. With it
    comes the reason why the film cannot be called a glass, if there is one.
    """
    halo, share, suspected = parts.broad, MIN_BRAGG_SHARE, []
    # Where the model is off all over, as at a synchrotron's low noise, that is the yardstick.
    is_off = parts.chi_square > 1.3 * len(parts.guess.q)
    sigmas = SUSPECT_SIGMAS_BESIDE_LINES if parts.data.substrate_lines else SUSPECT_SIGMAS
    for fwhm, (q, height, sd) in parts.weak_lines.items():
        clear = parts.data.tail(q) < halo.height / 2
        scatter = np.maximum(sd, 1.2 * np.median(np.abs(height))) if is_off and len(q) else sd
        height = height - fringes(parts.layer_peaks, q)
        notable = (height > sigmas * scatter) & (height > 0.8 * MIN_BRAGG_SHARE * halo.height)
        suspected += q[clear & notable].tolist()
        if fwhm == HIDDEN_FWHM:
            share = max(share, float((height + 1.64 * sd)[clear].max(initial=0)) / halo.height)
    if reason := _why_top_is_hidden(parts):
        return share, reason
    if share > MAX_HIDDEN_SHARE:
        # Noise falls as the root of the counting time. The margin makes one more scan enough.
        times = math.ceil(3 * (share / MAX_HIDDEN_SHARE) ** 2)
        return share, (
            f"This scan could hide a Bragg peak {share:.0%} as high as the halo, so it gives no "
            f"glass label. Count for longer: about {times} times as long."
        )
    if suspected:
        return share, (
            f"There may be a weak Bragg peak near {suspected[0]:.2f} 1/Å, so this scan gives no "
            "glass label. Count for longer to find out."
        )
    return share, None


def _why_top_is_hidden(parts: Decomposition) -> str | None:
    top = parts.broad.q
    for line in parts.data.substrate_lines:
        if abs(line.q - top) < line.core + TOP * top:
            return (
                f"The substrate's line, {line}, covers the halo's top, where crystals in the film "
                "would have their peak. So this scan gives no glass label. Scan with the sample "
                "tilted by a degree or two, or at grazing incidence."
            )
    over = [
        line
        for line in parts.lines
        if abs(line.q - top) < line.fwhm + TOP * top and parts.is_foreign(line)
        if line.height > MAX_HIDDEN_SHARE * parts.broad.height
        and not parts.data.reflection_at(line)
    ]
    if over and not (len(over) == 1 and _is_surely_a_layers(over[0], parts)):
        return (
            f"The peak at {max(over).q:.2f} 1/Å may come from another layer or from crystals in "
            "the film, so this scan gives no glass label. Scan a film with no other layers."
        )
    return None


def _is_surely_a_layers(peak: Peak, parts: Decomposition) -> bool:
    """A crystalline layer must have a peak. This is its only one, and has the right width."""
    layer = parts.data.layer_at(peak)
    its_peaks = [one for one in parts.layer_peaks if parts.data.layer_at(one) is layer]
    return layer is not None and len(its_peaks) == 1 and layer.sets_width_of(peak)

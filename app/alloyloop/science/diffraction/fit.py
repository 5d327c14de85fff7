"""The width of a pattern's first sharp diffraction peak, with no help from an operator."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from alloyloop.errors import BadInput
from alloyloop.science.diffraction import hidden_peaks, interpret
from alloyloop.science.diffraction.decompose import MAX_SHARP_FWHM, Decomposition, decompose
from alloyloop.science.diffraction.detect import detect_peaks
from alloyloop.science.diffraction.layers import OtherLayer, Stack, other_layers
from alloyloop.science.diffraction.model import Peak, Solution
from alloyloop.science.diffraction.pattern import (
    MIN_POINTS,
    Array,
    Pattern,
    Window,
    noise_variance,
    without_dead_points,
)
from alloyloop.science.diffraction.prepare import has_signal, prepare
from alloyloop.science.diffraction.single_crystal import anode_of
from alloyloop.science.diffraction.substrates import SUBSTRATES, reflections_of

# Where the peak's centre is sought, in 1/Å. Metals have theirs near 7.7 Å / d, and their atoms are
# d = 2.3 to 3.6 Å apart.
WINDOW: Window = (2.15, 3.3)
MARGINS = (0.7, 0.9)  # data below and above the window that pin the background down


@dataclass(frozen=True)
class Curves:
    """What was fitted, for drawing. Peaks stand on the background."""

    data: Pattern  # less any blank, and any lines of a single-crystal substrate
    background: Array
    film: list[Peak]  # the reported one first
    substrate: list[Peak]  # and those of other layers
    solution: Solution  # on binned data, scaled to a highest point of one


@dataclass(frozen=True)
class Fit:
    """Position and width in 1/Å, or the `reason` why there are none."""

    peak_q: float | None = None
    fwhm: float | None = None
    fwhm_uncertainty: float | None = None  # one standard deviation
    reason: str | None = None
    doubts: tuple[str, ...] = ()
    curves: Curves | None = None
    hidden_peak: float | None = None  # for a halo; see `hidden_peaks.limit`
    inconclusive: str | None = None  # why the scan cannot show that this halo is a glass's


def checked_window(window: Window) -> Window:
    low, high = window
    if not (low >= 0.1 and low + 0.05 <= high <= min(low + 3, 30)):
        raise BadInput("The window is in 1/Å: it starts above 0.1 and is 0.05 to 3 wide.", "window")
    return window


def fit_pattern(
    pattern: Pattern,
    window: Window = WINDOW,
    blank: Pattern | None = None,
    *,
    substrate: str | None = None,
    wavelength: float | None = None,
    stack: Stack | None = None,
) -> Fit:
    """The position and FWHM of the first sharp diffraction peak, in 1/Å.

    The peak shape is that of Ren et al., Science Advances 4, eaaq1566 (2018). The model is
    I(Q) = polynomial + substrate humps + one broad peak + sharp peaks, all fitted together by
    maximum a posteriori (see `model.solve`). `window` bounds the peak's centre, in 1/Å. `blank`
    is the bare substrate's pattern, at any exposure. The substrate's name and the wavelength, in
    Å, say where a single crystal's lines and their ghosts lie; without them they are recognised.
    The `stack` says which peaks may be those of a seed, a cap or another layer.
    """
    layers = other_layers(stack, substrate)
    fit = _fit(pattern, checked_window(window), blank, substrate, wavelength, layers)
    if window != WINDOW and (fit.fwhm or np.inf) > MAX_SHARP_FWHM and _has_sharp_peak(pattern):
        # Moving the window must not hide crystals, so the usual one is searched for them too.
        with suppress(BadInput):  # a blank need not reach that far
            usual = _fit(pattern, WINDOW, blank, substrate, wavelength, layers)
            q, fwhm = usual.peak_q, usual.fwhm
            if q and fwhm and fwhm < MAX_SHARP_FWHM and not window[0] <= q <= window[1]:
                doubts = dict.fromkeys([*usual.doubts, interpret.OUTSIDE_WINDOW])
                return replace(usual, doubts=tuple(doubts))
    return fit


def _has_sharp_peak(pattern: Pattern) -> bool:
    """A quick look at the usual range, which saves most patterns a second fit."""
    data = without_dead_points(pattern).between(WINDOW[0] - MARGINS[0], WINDOW[1] + MARGINS[1])
    if len(data.q) < MIN_POINTS or not has_signal(data):
        return False
    found = [one.peak for one in detect_peaks(data, noise_variance(data), min_significance=3.5)]
    floor = 0.04 * max((peak.height for peak in found if peak.fwhm > MAX_SHARP_FWHM), default=0)
    return any(peak.fwhm < MAX_SHARP_FWHM and peak.height > floor for peak in found)


def _fit(
    pattern: Pattern,
    window: Window,
    blank: Pattern | None,
    substrate: str | None,
    wavelength: float | None,
    layers: list[OtherLayer],
) -> Fit:
    low, high = window
    whole = without_dead_points(pattern)
    data = whole.between(low - MARGINS[0], high + MARGINS[1])
    if blank is not None:
        blank = without_dead_points(blank)
        if len(blank.between(low, high).q) < MIN_POINTS or not has_signal(blank):
            raise BadInput("The blank pattern is flat, or does not cover the window.", "blank")
        data = data.between(blank.q[0], blank.q[-1])
    if len(data.q) < MIN_POINTS or len(data.between(low, high).q) < 5 or np.ptp(data.q) < 0.02:
        return Fit(
            reason=f"The pattern has too few points between {low:g} and {high:g} 1/Å, where the "
            "peak is sought. Check the axis and the wavelength, or change the window."
        )
    if not has_signal(data):
        return Fit(reason="The pattern is flat, or its numbers are not intensities.")

    prepared = prepare(whole, data, blank, reflections_of(substrate), wavelength, layers)
    if prepared is None:
        return Fit(reason="The scan holds little but a single crystal's line. Scan a wider range.")
    parts = decompose(prepared, window, SUBSTRATES if blank is None else [()])
    choice = interpret.first_peak(parts, tube=anode_of(wavelength) is not None)
    curves = _curves(parts, choice)
    if not (peak := choice.peak):
        return Fit(reason=choice.reason, curves=curves)
    sd, doubts = interpret.uncertainty_and_doubts(parts, choice)
    hidden, inconclusive = hidden_peaks.limit(parts) if peak == parts.broad else (None, None)
    return Fit(peak.q, peak.fwhm, sd, None, doubts, curves, hidden, inconclusive)


def _curves(parts: Decomposition, choice: interpret.Choice) -> Curves:
    data, unit = parts.data.pattern, parts.data.unit
    foreign = [p for p in parts.lines if p in choice.spots or parts.is_foreign(p)]
    film = [peak for peak in [parts.broad, *parts.lines] if peak not in foreign]

    def measured(peaks: list[Peak]) -> list[Peak]:
        return [peak._replace(height=peak.height * unit) for peak in peaks]

    return Curves(
        Pattern(data.q, data.intensity * unit),
        parts.background(data.q) * unit,
        film=measured(sorted(film, key=lambda peak: peak != choice.peak)),
        substrate=measured(foreign + parts.humps),
        solution=parts.solution,
    )

"""Whether a stack's peaks and halo can be credited to the film, and not to its other layers."""

import numpy as np

from alloyloop.science.diffraction.decompose import Decomposition
from alloyloop.science.diffraction.layers import fringes
from alloyloop.science.diffraction.model import Peak

# What the other layers may add, as a share of the halo's area, before its width is doubtful and
# before it is not given. A peak can be fitted apart from the halo, but another halo cannot.
PEAK_SHARES = (0.5, 2.0)
HALO_SHARES = (0.1, 0.5)
_ADVICE = "Scan a thicker film, or one with no other layers."


def why_not_the_films(bragg: list[Peak], parts: Decomposition) -> str | None:
    """A layer of unknown structure can give any peak that is not too sharp for its thickness."""
    for layer in parts.data.layers:
        if layer.reflections is None and all(map(layer.can_be_as_sharp_as, bragg)):
            return (
                f"The peak at {min(peak.q for peak in bragg):.2f} 1/Å may come from the film or "
                f"from the {layer.name}, whose peaks are not known. {_ADVICE}"
            )
    return None


def why_no_halo_of_the_film(parts: Decomposition, found: bool) -> str | None:
    """For a pattern with no Bragg peak of the film's. `found` says that it has a broad peak."""
    if found and (layer := parts.data.layer_at(parts.broad)):
        return f"The peak at {parts.broad.q:.2f} 1/Å may be that of the {layer.name}. {_ADVICE}"
    if parts.layer_peaks and (not found or _is_buried(parts)):
        return f"No peak of the film stands clear of another layer's: {named(parts)}. {_ADVICE}"
    if found and _halo_share(parts) > HALO_SHARES[1]:
        return (
            f"The other layers scatter about {_halo_share(parts):.1f} times as much as the film, "
            f"so the halo may be theirs. {_ADVICE}"
        )
    return None


def may_distort_halo(parts: Decomposition) -> bool:
    return _peak_share(parts) > PEAK_SHARES[0] or _halo_share(parts) > HALO_SHARES[0]


def named(parts: Decomposition) -> str:
    """The highest three of the other layers' peaks."""
    peaks = sorted(parts.layer_peaks, reverse=True)[:3]
    layers = map(parts.data.layer_at, peaks)
    return "; ".join(
        f"{layer.name} at {peak.q:.2f} 1/Å"
        for peak, layer in zip(peaks, layers, strict=True)
        if layer
    )


def _is_buried(parts: Decomposition) -> bool:
    halo = parts.broad
    among_fringes = halo.height < 1.5 * fringes(parts.layer_peaks, np.array([halo.q]))[0]
    return among_fringes or _peak_share(parts) > PEAK_SHARES[1]


def _peak_share(parts: Decomposition) -> float:
    """Of the peaks that stand on the halo."""
    halo = parts.broad
    return sum(p.area for p in parts.layer_peaks if abs(p.q - halo.q) < halo.fwhm) / halo.area


def _halo_share(parts: Decomposition) -> float:
    """A metal layer that shows no peak is amorphous, or too thin for one, and gives a halo."""
    seen = list(map(parts.data.layer_at, parts.layer_peaks))
    return sum(one.scattering for one in parts.data.layers if one.reflections and one not in seen)

"""What is known about alloys: a peak width or a label each, from the lab or from the handbook."""

import zlib
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from app.science.glass.alloys import Alloys

Process = Literal["sputtering", "melt-spinning"]
PROCESSES: tuple[Process, ...] = ("sputtering", "melt-spinning")
GLASS_FWHM = 0.57  # 1/Å, the width of amorphous silica's first peak
LEAST_WAFER_SPOTS = 10


@dataclass(frozen=True)
class Evidence:
    """Results of one process. `fwhm` is in 1/Å, and NaN where there is only a label."""

    alloys: Alloys
    fwhm: np.ndarray
    glass: np.ndarray

    @classmethod
    def of_widths(cls, alloys: Alloys, fwhm: ArrayLike, glass_fwhm: float = GLASS_FWHM) -> Self:
        widths = np.asarray(fwhm, dtype=float)
        return cls(alloys, widths, widths >= glass_fwhm)

    @classmethod
    def of_labels(cls, alloys: Alloys, glass: ArrayLike) -> Self:
        return cls(alloys, np.full(len(alloys), np.nan), np.asarray(glass, dtype=bool))

    @classmethod
    def joined(cls, *parts: "Evidence") -> Self:
        return cls(
            Alloys.joined(*(part.alloys for part in parts)),
            np.concatenate([part.fwhm for part in parts]),
            np.concatenate([part.glass for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.glass)

    def __getitem__(self, rows: slice | np.ndarray) -> "Evidence":
        return Evidence(self.alloys[rows], self.fwhm[rows], self.glass[rows])

    def fingerprints(self) -> np.ndarray:
        """Two checksums for each result: of its composition, and of that with its width."""
        # The odd offset keeps printed decimals away from the edges of the 0.01 at.% bins.
        bins = np.floor(self.alloys.fraction * 10_000 + 0.5432).astype(int)
        sums = []
        for element, shares, fwhm in zip(self.alloys.element, bins, self.fwhm, strict=True):
            text = repr([element[shares > 0].tolist(), shares[shares > 0].tolist()])
            sums.append([zlib.crc32(text.encode()), zlib.crc32(f"{text}{fwhm:.4f}".encode())])
        return np.array(sums, dtype=np.uint32).reshape(-1, 2)

    def among(self, fingerprints: np.ndarray) -> np.ndarray:
        """Which results are copies of fingerprinted ones?

        Many equal compositions are the same wafer, even if its patterns were fitted anew. One equal
        composition may be chance, so then the width has to be equal too.
        """
        own = self.fingerprints()
        same_place, same_result = np.isin(own, fingerprints).T
        is_wafer = len(np.unique(own[same_place, 0])) >= LEAST_WAFER_SPOTS
        return same_place if is_wafer else same_result


NO_EVIDENCE = Evidence.of_labels(Alloys.of([]), [])
Handbook = dict[Process, Evidence]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.cells import pooled
from alloyloop.science.glass.evidence import Evidence


def films(copper, fwhm, **options):
    alloys = Alloys.from_rows(["Cu", "Zr"], [[share, 100 - share] for share in copper])
    return Evidence.of_widths(alloys, fwhm, **options)


@given(st.lists(st.floats(0.01, 1.5), min_size=1, max_size=9), st.floats(0, 0.5))
def test_equally_precise_widths_give_their_median(widths, error):
    cells = pooled(films([50] * len(widths) + [20], [*widths, 0.1], fwhm_error=error))
    assert sorted(cells.fwhm) == pytest.approx(sorted([np.median(widths), 0.1]))


def test_one_precise_width_outweighs_two_vague_ones():
    cells = pooled(films([50] * 3, [0.5, 0.8, 0.9], fwhm_error=[0.01, 0.2, 0.2]))
    assert (cells.fwhm.tolist(), cells.fwhm_error.tolist()) == ([0.5], [0.01])

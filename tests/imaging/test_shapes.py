import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leukoscope.core.field import Outline
from leukoscope.imaging.shapes import fill, measure


def ellipse(x, y, a, b=None):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return np.float32([x + a * np.cos(angles), y + (b or a) * np.sin(angles)]).T


@given(st.floats(0.02, 0.7))
def test_a_circle_measures_the_same_at_any_pixel_size(pixel_um):
    outline = Outline(ellipse(9, 9, 6) / pixel_um, (ellipse(9, 9, 3) / pixel_um,))
    found = measure(outline, pixel_um)
    assert found.diameter_um == pytest.approx(12, abs=0.02)
    assert found.area_um2 == pytest.approx(np.pi * 36, rel=0.005)
    assert found.nucleus_cell_ratio == pytest.approx(0.25, abs=0.01)
    assert (found.roundness, found.lobes) == (pytest.approx(1, abs=0.002), 1)


def test_an_ellipse_is_less_round():
    assert measure(Outline(ellipse(50, 50, 40, 20)), 0.2).roundness == pytest.approx(0.84, abs=0.01)


@pytest.mark.parametrize(("neck", "lobes"), [(2, 2), (9, 1)])
def test_only_a_narrow_neck_parts_two_lobes(neck, lobes):
    upper = [(20, -10), (42, -10), (44, -neck), (56, -neck), (58, -10), (80, -10)]
    ring = np.float32([*upper, *((x, -y) for x, y in upper[::-1])]) + np.float32([0, 50])
    assert measure(Outline(ellipse(50, 50, 45), (ring,)), 0.2).lobes == lobes


def test_separate_lobes_are_counted_and_no_nucleus_has_none():
    rings = tuple(ellipse(x, 50, 9) for x in (28, 50, 72))
    assert measure(Outline(ellipse(50, 50, 45), rings), 0.2).lobes == 3
    assert measure(Outline(ellipse(50, 50, 45)), 0.2).lobes == 0


def test_fill_is_half_open_and_leaves_holes():
    outer = np.float32([(1, 1), (7, 1), (7, 5), (1, 5)])
    hole = np.float32([(2, 2), (4, 2), (4, 3), (2, 3)])
    expected = np.zeros((6, 6), np.uint8)
    expected[1:5, 1:] = 1
    expected[2, 2:4] = 0
    assert np.array_equal(fill([outer, hole], 6, 6), expected)

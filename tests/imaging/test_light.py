import numpy as np
import pytest

from leukoscope.imaging.drawn import RED_CELL_PX
from leukoscope.imaging.light import flat_field, measure_field, measure_view
from leukoscope.imaging.windows import cut_window


def flat(image):
    return flat_field(measure_field(image, RED_CELL_PX), RED_CELL_PX).astype(float)


def test_a_cast_and_uneven_light_are_divided_out(drawn):
    y, x = np.mgrid[-1:1:480j, -1:1:640j]
    lamp = np.exp(-0.3 * (x - 0.3) ** 2 - 0.2 * y**2)[..., None] * [0.55, 0.9, 0.7]
    difference = flat((drawn.image * lamp).astype(np.uint8)) - flat(drawn.image)
    assert np.abs(difference).mean() < 4


def test_a_rim_is_found_only_where_there_is_one(drawn):
    y, x = np.mgrid[:480, :640]
    inside = np.hypot(x - 320, y - 240) < 230
    assert measure_view(drawn.image).lit is None
    lit = measure_view(drawn.image * inside[..., None]).lit
    assert (lit > 0).mean() == pytest.approx(inside.mean(), abs=0.04)


def test_a_window_is_filled_beyond_the_image():
    image = np.full((20, 20, 3), 9, np.uint8)
    window = cut_window(image, x=0, y=20, side_px=20, size=10, fill=(1, 2, 3))
    assert (window[:5, 5:] == 9).all()
    assert (window[5:] == (1, 2, 3)).all()
    assert (window[:, :5] == (1, 2, 3)).all()

"""Resizing images and cutting square windows out of them."""

from collections.abc import Sequence

import cv2
import numpy as np

from leukoscope.core.arrays import Array


def resize(image: Array, factor: float, halvings: Sequence[Array] = ()) -> Array:
    """Scale ``image`` by ``factor`` without aliasing; each side keeps at least one pixel.

    Any ``halvings`` of it, from :func:`pyramid`, save work.
    """
    height, width = (max(1, round(side * factor)) for side in image.shape[:2])
    enough = [half for half in halvings if half.shape[0] >= height and half.shape[1] >= width]
    return resize_to(enough[-1] if enough else image, width, height)


def pyramid(image: Array, least_px: float) -> tuple[Array, ...]:
    """Return ``image``, then its halvings for as long as both sides keep ``least_px``."""
    levels = [image]
    while min(levels[-1].shape[:2]) // 2 >= least_px:
        levels.append(_halved(levels[-1]))
    return tuple(levels)


def _halved(image: Array) -> Array:
    # Exact halving has a fast path in OpenCV; area averaging by other factors is far slower.
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))


def resize_to(image: Array, width: int, height: int) -> Array:
    """Resize without aliasing."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = _halved(image)
    return cv2.resize(image, (width, height))


def window_place(x: float, y: float, side_px: float) -> tuple[int, int, int]:
    """Return the left, top and side of a window, which starts and ends on whole pixels."""
    side = max(1, round(side_px))
    return round(x - side / 2), round(y - side / 2), side


def cut_window(
    image: Array, *, x: float, y: float, side_px: float, size: int, fill: Sequence[float]
) -> Array:
    """Cut the square of ``side_px`` centred on (``x``, ``y``) and resize it to ``size``.

    Whatever lies beyond the image is ``fill``.
    """
    x0, y0, side = window_place(x, y, side_px)
    inside = image[max(0, y0) : max(0, y0 + side), max(0, x0) : max(0, x0 + side)]
    if inside.shape[:2] == (side, side):
        return resize_to(inside, size, size)
    window = np.full((size, size, *image.shape[2:]), fill, image.dtype)
    left, top = (round(max(0, -start) * size / side) for start in (x0, y0))
    width = min(size - left, round(inside.shape[1] * size / side))
    height = min(size - top, round(inside.shape[0] * size / side))
    if width > 0 and height > 0:
        window[top : top + height, left : left + width] = resize_to(inside, width, height)
    return window

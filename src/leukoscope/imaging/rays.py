"""The border of a cell, grown along rays from its nucleus by the colours inside and around it."""

import cv2
import numpy as np

from leukoscope.core.arrays import Array, Mask
from leukoscope.imaging.shapes import disc

_RAYS = 48
_BINS = 20
_TURN_COST = 0.7


def grow_cell(density: Array, seed: Mask) -> tuple[Array, float]:
    """Outline the cell around ``seed``, the convex hull of its nucleus.

    Parameters
    ----------
    density
        Optical density of about 88 x 88 px, at about 24 px a red cell.

    Returns
    -------
    contour
        x, y on each ray, where (0, 0) is the centre of the first pixel.
    certainty
        0 to 1: the share of the outline with cell colours inside it and others outside.
    """
    colours = _colour_bins(density)
    inside = cv2.dilate(seed, disc(1))
    outside = cv2.dilate(seed, disc(13)) == 0
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    reach = max(seed.shape) // 2
    glass = density.max(axis=2) < 0.07
    for _ in range(3):
        odds = np.log(_frequency(colours, inside > 0, 0.1) / _frequency(colours, outside, 0.01))
        odds = np.clip(odds, -2, 2).astype(np.float32)
        odds[glass] = -2
        odds[seed > 0] = 2
        centre = np.argwhere(inside).mean(axis=0)[::-1]
        points = (centre + rays[:, None] * np.arange(reach)[:, None]).astype(np.float32)
        polar = cv2.remap(odds, points[..., 0], points[..., 1], cv2.INTER_LINEAR, borderValue=-2)
        radii = _best_closed_path(np.cumsum(polar, axis=1))
        smooth = (np.roll(radii, 1) + 2 * radii + np.roll(radii, -1)) / 4
        contour = centre + rays * (smooth[:, None] - 0.3)
        inside = np.zeros_like(seed)
        cv2.fillPoly(inside, [np.round(contour * 16).astype(np.int32)], 1, shift=4)
        outside = cv2.dilate(inside, disc(2)) == 0
    around = np.clip(radii[:, None] + np.array([-2, -1, 2, 3]), 0, reach - 1)
    across = np.take_along_axis(polar, around, axis=1)
    clear = (across[:, :2].mean(axis=1) > 0.7) & (across[:, 2:].mean(axis=1) < -0.7)
    return contour, float(clear.mean())


def _colour_bins(density: Array) -> Array:
    """Quantise pixels by depth and two hues, finely where the colours are pale."""
    red, green, blue = cv2.split(cv2.GaussianBlur(density, (0, 0), 0.6))
    depth = np.maximum(red + green + blue, 0) / 3
    axes = (
        np.sqrt(depth) / 1.2,
        0.5 + (red - blue) / (depth + 0.15) / 2,
        0.25 + (green - blue) / (depth + 0.15) / 2,
    )
    first, second, third = (np.clip(axis * _BINS, 0, _BINS - 1).astype(int) for axis in axes)
    return np.asarray((first * _BINS + second) * _BINS + third)


def _frequency(colours: Array, where: Mask, unseen: float) -> Array:
    """Give each pixel the frequency of its colour among the pixels at ``where``."""
    counts: Array = np.bincount(colours[where], minlength=_BINS**3).astype(np.float32)
    counts = cv2.GaussianBlur(counts.reshape(_BINS, _BINS, _BINS), (3, 3), 0.55).ravel()
    return np.asarray((counts / max(counts.sum(), 1) + unseen / 200)[colours])


def _best_closed_path(gain: Array) -> Array:
    """Choose one radius a ray for the most ``gain``, less a cost for each change of radius."""
    radii = np.arange(gain.shape[1])
    cost = _TURN_COST * (radii[:, None] - radii).astype(np.float32) ** 2
    # Overlapping the ends by a quarter turn lets them meet.
    margin = _RAYS // 4
    total, choices = np.zeros(len(radii), np.float32), []
    for ray in range(-margin, _RAYS + margin):
        options = total - cost
        choices.append(options.argmax(axis=1))
        total = options[radii, choices[-1]] + gain[ray % _RAYS]
    path = [int(total.argmax())]
    for choice in choices[:0:-1]:
        path.append(choice[path[-1]])
    return np.array(path[::-1][margin:-margin])

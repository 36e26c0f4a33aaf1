"""Cell and nucleus masks for tiles that have none, from colour alone.

No training set outlines its nuclei and few outline their cells. These rules are right on
most clean tiles and know roughly when they are not, which is enough to teach a network.
"""

import cv2
import numpy as np

from leukoscope.core.arrays import RGB, Array, Mask
from leukoscope.imaging.jenks import jenks_break
from leukoscope.imaging.light import optical_density
from leukoscope.imaging.windows import resize

_RAYS = 48
_BINS = 20
_TURN_COST = 0.7


def _disc(radius: int) -> Mask:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def chromatin(density: Array) -> Array:
    """Score pixels for nuclear dye, which absorbs red and green; red cells absorb blue too."""
    return np.asarray(density @ np.array([0.7, 1.0, -0.9], np.float32))


def outline_cell(tile: RGB) -> tuple[Mask, float]:
    """Outline the cell at the centre of a flat tile.

    Returns
    -------
    mask
        ``uint8``, the size of the tile.
    certainty
        0 to 1: the share of the outline with cell colours inside it and others outside.
    """
    density = optical_density(resize(tile, 0.5))
    seed = _central_nucleus(cv2.GaussianBlur(chromatin(density), (0, 0), 1))
    mask = np.zeros(tile.shape[:2], np.uint8)
    if not seed.any():
        return mask, 0.0
    colours = _colour_bins(density)
    inside = cv2.dilate(seed, _disc(1))
    outside = cv2.dilate(seed, _disc(13)) == 0
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    reach = len(seed) // 2
    for _ in range(3):
        odds = np.log(_frequency(colours, inside > 0, 0.1) / _frequency(colours, outside, 0.01))
        odds = np.clip(odds, -2, 2).astype(np.float32)
        odds[density.max(axis=2) < 0.07] = -2
        odds[seed > 0] = 2
        centre = np.argwhere(inside).mean(axis=0)[::-1]
        points = (centre + rays[:, None] * np.arange(reach)[:, None]).astype(np.float32)
        polar = cv2.remap(odds, points[..., 0], points[..., 1], cv2.INTER_LINEAR, borderValue=-2)
        radii = _best_closed_path(np.cumsum(polar, axis=1))
        smooth = (np.roll(radii, 1) + 2 * radii + np.roll(radii, -1)) / 4
        contour = centre + rays * (smooth[:, None] - 0.3)
        inside = np.zeros_like(seed)
        cv2.fillPoly(inside, [np.round(contour * 16).astype(np.int32)], 1, shift=4)
        outside = cv2.dilate(inside, _disc(2)) == 0
    cv2.fillPoly(mask, [np.round((contour * 2 + 0.5) * 16).astype(np.int32)], 1, shift=4)
    around = np.clip(radii[:, None] + np.array([-2, -1, 2, 3]), 0, reach - 1)
    across = np.take_along_axis(polar, around, axis=1)
    clear = (across[:, :2].mean(axis=1) > 0.7) & (across[:, 2:].mean(axis=1) < -0.7)
    return mask, float(clear.mean())


def _central_nucleus(score: Array) -> Mask:
    """Return the convex hull of the dark parts that reach the middle of the tile."""
    middle = np.zeros(score.shape, np.uint8)
    cv2.circle(middle, (len(score) // 2,) * 2, len(score) // 7, 1, -1)
    dark = (score > 0.7 * np.percentile(score[middle > 0], 90)).astype(np.uint8)
    _, parts = cv2.connectedComponents(cv2.morphologyEx(dark, cv2.MORPH_OPEN, _disc(1)))
    central = np.isin(parts, parts[middle > 0]) & (parts > 0)
    hull = np.zeros_like(middle)
    if central.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(central.astype(np.uint8))), 1)
    return hull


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


def outline_nucleus(tile: RGB, cell: Mask) -> tuple[Mask, float]:
    """Split the inside of ``cell`` into nucleus and cytoplasm at the Jenks break.

    Returns
    -------
    mask
        ``uint8``, the size of the tile.
    certainty
        0 to 1: how little the split had to be smoothed. Granules and dark cytoplasm lower it.
    """
    inside = cv2.erode(cell, _disc(1)) > 0
    if inside.sum() < 20:
        return np.zeros_like(cell), 0.0
    density = cv2.GaussianBlur(optical_density(tile), (0, 0), 1.2)
    # Eosinophil granules part from the nucleus best in red light, blue cytoplasm in green.
    lights = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0.7, 1, -0.9], [-0.4, 1, 0]])
    best, best_fit = np.zeros_like(cell), -1.0
    for light in lights.astype(np.float32):
        score = np.sqrt(np.maximum(density @ light, 0))
        upper = score > jenks_break(score[inside])
        if not 0 < upper[inside].mean() < 1:
            continue
        fit = np.corrcoef(score[inside], upper[inside])[0, 1]
        if fit > best_fit:
            # The edge of a blurred step lies halfway in brightness, not in density.
            brightness = np.exp(-(score**2))
            levels = [np.median(brightness[inside & side]) for side in (upper, ~upper)]
            edge = 0.6 * levels[0] + 0.4 * levels[1]
            best, best_fit = ((brightness < edge) & (cell > 0)).astype(np.uint8), fit
    rough = best
    best = cv2.medianBlur(cv2.morphologyEx(best, cv2.MORPH_OPEN, _disc(2)), 5)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(best)
    areas = stats[:, cv2.CC_STAT_AREA]
    best = ((areas >= 0.06 * best.sum())[parts] & (parts > 0)).astype(np.uint8)
    _, gaps, stats, _ = cv2.connectedComponentsWithStats(1 - best, connectivity=4)
    best[(stats[:, cv2.CC_STAT_AREA] < 40)[gaps]] = 1
    plain = cv2.medianBlur(best, 11)
    return best, 1 - int((plain != rough).sum()) / max(1, cv2.countNonZero(plain | rough))

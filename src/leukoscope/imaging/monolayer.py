"""Telling where red cells lie side by side, from bare glass and from where they are piled up."""

from collections.abc import Iterator

import numpy as np

from leukoscope.core.arrays import Array
from leukoscope.core.box import Box
from leukoscope.core.field import Field
from leukoscope.imaging.light import flat_field, optical_density
from leukoscope.imaging.windows import resize_to

_RED_CELL_PX, _BLOCK_RED_CELLS = 11, 10
#: A block is judged in 3 x 3 parts, so that a step in the light spoils only a few.
_PARTS, _PART_PX = 3, 36
_FAINTEST_CELL = 0.05
#: Real fields of four labs have 0.27 or more, and three of them laid on one another about 0.17.
_LEAST_GLASS = 0.22


def monolayer(field: Field, area: Box) -> Iterator[Box]:
    """Divide ``area`` into blocks, and yield those that hold cells with glass between them."""
    green = flat_field(field, _RED_CELL_PX)[..., 1]
    zoom = green.shape[1] / field.image.shape[1]
    x0, y0, x1, y1 = map(int, area.moved(lambda points: points * zoom).clipped(*green.shape[::-1]))
    if x0 == x1 or y0 == y1:
        return
    columns, rows = (max(1, round(n / _RED_CELL_PX / _BLOCK_RED_CELLS)) for n in (x1 - x0, y1 - y0))
    side = _PARTS * _PART_PX
    density = optical_density(resize_to(green[y0:y1, x0:x1].copy(), columns * side, rows * side))
    parts = density.reshape(rows, _PARTS, _PART_PX, columns, _PARTS, _PART_PX)
    shares = _glass_shares(parts.transpose(0, 3, 1, 4, 2, 5).reshape(rows, columns, _PARTS**2, -1))
    xs = np.linspace(area.x0, area.x1, columns + 1).tolist()
    ys = np.linspace(area.y0, area.y1, rows + 1).tolist()
    for i, j in np.argwhere(~np.isnan(shares).all(axis=2)):
        # One crowded block among thin ones is only a clump.
        around = shares[max(0, i - 1) : i + 2, max(0, j - 1) : j + 2]
        if any(np.nanmedian(own) >= _LEAST_GLASS for own in (shares[i, j], around)):
            yield Box(xs[j], ys[i], xs[j + 1], ys[i + 1])


def _glass_shares(density: Array) -> Array:
    """Return the share of each row that is glass between cells; NaN where it holds no cell."""
    ranks = (np.array([0.03, 0.7, 0.98]) * density.shape[-1]).astype(int)
    glass, usual, deepest = np.split(np.sort(density)[..., ranks], 3, axis=-1)
    shares = (density < glass + np.maximum(0.25 * (usual - glass), _FAINTEST_CELL)).mean(axis=-1)
    return np.where((deepest - glass)[..., 0] < 2 * _FAINTEST_CELL, np.nan, shares)

"""Telling where red cells lie side by side, from bare glass and from where they are piled up."""

from collections.abc import Iterator

import cv2
import numpy as np

from leukoscope.core.arrays import Array
from leukoscope.core.box import Box
from leukoscope.core.field import Field
from leukoscope.imaging.light import flat_field, optical_density

_RED_CELL_PX, _BLOCK_RED_CELLS = 11, 10
_FAINTEST_CELL = 0.05
#: Real fields have 0.23 to 0.74, and three of them laid on one another mostly under 0.2.
_LEAST_GLASS = 0.2


def monolayer(field: Field, area: Box) -> Iterator[Box]:
    """Divide ``area`` into blocks, and yield those that hold cells with glass between them."""
    density = optical_density(cv2.extractChannel(flat_field(field, _RED_CELL_PX), 1))
    zoom = density.shape[1] / field.image.shape[1]
    xs, ys = (
        np.linspace(
            low, high, 1 + max(1, round((high - low) / field.red_cell_px / _BLOCK_RED_CELLS))
        )
        for low, high in (area[::2], area[1::2])
    )
    columns, rows = ((edges * zoom).astype(int) for edges in (xs, ys))
    shares = np.full((len(ys) - 1, len(xs) - 1), np.nan)
    for i, j in np.ndindex(shares.shape):
        shares[i, j] = _glass_share(
            density[rows[i] : rows[i + 1] + 1, columns[j] : columns[j + 1] + 1]
        )
    for i, j in np.argwhere(~np.isnan(shares)):
        # One crowded block among thin ones is only a clump.
        around = np.nanmedian(shares[max(0, i - 1) : i + 2, max(0, j - 1) : j + 2])
        if max(shares[i, j], around) >= _LEAST_GLASS:
            yield Box(*map(float, (xs[j], ys[i], xs[j + 1], ys[i + 1])))


def _glass_share(density: Array) -> float:
    """Return the share of a block that is glass between cells; NaN if it holds no cells."""
    if not density.size:
        return np.nan
    ranks = (np.array([0.01, 0.7, 0.997]) * density.size).astype(int)
    glass, usual, deepest = np.partition(density.ravel(), ranks)[ranks]
    if deepest - glass < 2 * _FAINTEST_CELL:
        return np.nan
    return float(np.mean(density < glass + max(0.3 * (usual - glass), _FAINTEST_CELL)))

"""Classifying outlined cells with a small convolutional network."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from leukoscope.core.arrays import RGB, Array
from leukoscope.core.field import Field, Outline
from leukoscope.imaging.light import GLASS, flat_window
from leukoscope.imaging.shapes import fill
from leukoscope.methods.network.session import Network

WINDOW_PX = 96

_BATCH = 16


def window_side_px(cell_px: float, red_cell_px: float) -> float:
    """Return the side of the square in which the network sees a cell ``cell_px`` across.

    The geometric mean keeps half of the evidence in a cell's size, halves the harm of a wrong
    scale, and spends more pixels on small cells.
    """
    return 1.85 * math.sqrt(cell_px * red_cell_px)


class NetworkClassifier:
    """The :class:`~leukoscope.core.protocols.Classifier` of the default method and of JO-LCNN.

    Parameters
    ----------
    background
        False shows the network the cell alone, on bare glass.
    """

    def __init__(self, network: Network, labels: Sequence[str], *, background: bool = True) -> None:
        self._network = network
        self._background = background
        self.labels = tuple(labels)

    def classify(self, field: Field, outlines: Sequence[Outline]) -> Array:
        """Return probabilities of shape ``(len(outlines), len(labels))``."""
        batches = [np.empty((0, len(self.labels)), np.float32)]
        for start in range(0, len(outlines), _BATCH):
            windows = [
                cell_window(field, outline, background=self._background)
                for outline in outlines[start : start + _BATCH]
            ]
            batches.append(self._network(np.stack(windows)))
        return np.concatenate(batches)


def cell_window(field: Field, outline: Outline, *, background: bool = True) -> RGB:
    """Return the square in which a network sees a cell."""
    (x, y), radius = cv2.minEnclosingCircle(outline.cell)
    side_px = window_side_px(2 * radius, field.red_cell_px)
    window = flat_window(field, x=x, y=y, side_px=side_px, size=WINDOW_PX)
    if not background:
        ring = ((outline.cell - (x, y)) / side_px + 0.5) * WINDOW_PX
        window[fill([ring], WINDOW_PX, WINDOW_PX) == 0] = GLASS
    return window

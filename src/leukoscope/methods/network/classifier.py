"""Classifying outlined cells with a small convolutional network."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from leukoscope.core.arrays import Array
from leukoscope.core.field import Field, Outline
from leukoscope.imaging.light import flat_window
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
    """The default :class:`~leukoscope.core.protocols.Classifier`."""

    def __init__(self, network: Network, labels: Sequence[str]) -> None:
        self._network = network
        self.labels = tuple(labels)

    def classify(self, field: Field, outlines: Sequence[Outline]) -> Array:
        """Return probabilities of shape ``(len(outlines), len(labels))``."""
        batches = [np.empty((0, len(self.labels)), np.float32)]
        for start in range(0, len(outlines), _BATCH):
            windows = [_window(field, outline) for outline in outlines[start : start + _BATCH]]
            batches.append(self._network(np.stack(windows)))
        return np.concatenate(batches)


def _window(field: Field, outline: Outline) -> Array:
    (x, y), radius = cv2.minEnclosingCircle(outline.cell)
    side_px = window_side_px(2 * radius, field.red_cell_px)
    return flat_window(field, x=x, y=y, side_px=side_px, size=WINDOW_PX)

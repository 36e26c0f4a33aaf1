"""Pairing found cells with labelled ones, and the overlap of masks."""

from collections.abc import Sequence

import numpy as np

from leukoscope.core.arrays import Mask
from leukoscope.core.box import Box

MATCH_IOU = 0.5


def match_boxes(truth: Sequence[Box], found: Sequence[Box]) -> dict[int, int]:
    """Pair boxes one to one, best overlap first; map each paired ``truth`` index to ``found``."""
    overlaps = [(a.iou(b), i, j) for i, a in enumerate(truth) for j, b in enumerate(found)]
    pairs: dict[int, int] = {}
    for iou, i, j in sorted(overlaps, reverse=True):
        if iou >= MATCH_IOU and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def dice(truth: Mask, found: Mask) -> float:
    """Return twice the shared area over the sum of the areas; 1 when both are empty."""
    total = np.count_nonzero(truth) + np.count_nonzero(found)
    return 2 * int(np.count_nonzero(np.logical_and(truth, found))) / int(total) if total else 1.0

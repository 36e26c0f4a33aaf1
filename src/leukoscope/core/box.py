"""Rectangles in an image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leukoscope.core.arrays import Polygon


class Box(NamedTuple):
    """A half-open rectangle, in pixels of the upright image."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        """Extent along x."""
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        """Extent along y."""
        return self.y1 - self.y0

    @property
    def centre(self) -> tuple[float, float]:
        """The middle, as x, y."""
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def holds(self, x: float, y: float) -> bool:
        """Tell whether a point is inside."""
        return self.x0 <= x < self.x1 and self.y0 <= y < self.y1

    def grown(self, margin: float) -> "Box":
        """Return it with ``margin`` added on each side."""
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def moved(self, move: Callable[[Polygon], Polygon]) -> "Box":
        """Return it with ``move`` applied to its corners."""
        return Box(*move(np.reshape(self, (2, 2))).ravel().tolist())

    def clipped(self, width: int, height: int) -> "Box":
        """Return the whole pixels of it that lie in an image."""
        return Box(
            *(min(max(round(v), 0), n) for v, n in zip(self, (width, height) * 2, strict=True))
        )

    def iou(self, other: "Box") -> float:
        """Return the area of the intersection over the area of the union."""
        width = min(self.x1, other.x1) - max(self.x0, other.x0)
        height = min(self.y1, other.y1) - max(self.y0, other.y0)
        if width <= 0 or height <= 0:
            return 0.0
        shared = width * height
        return shared / (self.width * self.height + other.width * other.height - shared)

"""Single cells with their regions, cut out of a field at one scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from leukoscope.core.arrays import RGB, Mask
from leukoscope.core.field import Field, Outline, Place
from leukoscope.imaging.light import GLASS, already_flat, flat_window
from leukoscope.imaging.shapes import fill
from leukoscope.imaging.tracing import trace
from leukoscope.imaging.windows import window_place

CUTOUT_PX = 176
#: This makes a pixel 0.16 µm.
CUTOUT_RED_CELL_PX = 47
BACKGROUND, CYTOPLASM, NUCLEUS = range(3)

#: In a label image, nucleus is above this share of the highest level.
_NUCLEAR = 0.75
_SMALLEST_CELL_PX2 = 12
_GUESSED_RADIUS_RED_CELLS = 0.65


@dataclass(frozen=True, eq=False)
class Cutout:
    """A flat square of ``CUTOUT_PX`` with one cell in its middle.

    Attributes
    ----------
    regions
        ``uint8``: 0 outside that cell, 1 in its cytoplasm and 2 in its nucleus.
    """

    image: RGB
    regions: Mask

    def as_field(self) -> Field:
        """Return the image as a measured field."""
        return already_flat(self.image, CUTOUT_RED_CELL_PX)

    def outline(self) -> Outline:
        """Trace ``regions``."""
        if not self.regions.any():
            return guessed_outline(self.as_field())
        cell, *nucleus = trace(self.regions > 0, self.regions == NUCLEUS, speck_px2=1)
        return Outline(cell, tuple(nucleus))

    def turned(self, degrees: float) -> "Cutout":
        """Return it turned anticlockwise about its middle."""
        if not degrees:
            return self
        size = (CUTOUT_PX, CUTOUT_PX)
        matrix = cv2.getRotationMatrix2D(((CUTOUT_PX - 1) / 2,) * 2, degrees, 1)
        return Cutout(
            cv2.warpAffine(self.image, matrix, size, borderValue=(GLASS,) * 3),
            cv2.warpAffine(self.regions, matrix, size, flags=cv2.INTER_NEAREST),
        )


def guessed_outline(field: Field) -> Outline:
    """Return a stand-in for a cell in the middle of an image in which none was found."""
    diamond = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * field.red_cell_px
    middle = np.array(field.image.shape[1::-1]) / 2
    return Outline((middle + _GUESSED_RADIUS_RED_CELLS * diamond).astype(np.float32))


def cut_square(field: Field, x: float, y: float) -> RGB:
    """Return the image of a cutout that is centred on (``x``, ``y``)."""
    return flat_window(field, x=x, y=y, side_px=_side_px(field), size=CUTOUT_PX)


def _side_px(field: Field) -> float:
    return CUTOUT_PX * field.red_cell_px / CUTOUT_RED_CELL_PX


def cutout_place(field: Field, x: float, y: float) -> Place:
    """Return where in a field the cutout around (``x``, ``y``) lies."""
    left, top, side = window_place(x, y, _side_px(field))
    return Place(side / CUTOUT_PX, left, top)


def cut_out(field: Field, outline: Outline) -> Cutout:
    """Cut out one outlined cell."""
    x, y = outline.box.centre
    place = cutout_place(field, x, y)
    cell, nucleus = (
        fill(list(map(place.to_field, rings)), CUTOUT_PX, CUTOUT_PX)
        for rings in ([outline.cell], outline.nucleus)
    )
    return Cutout(cut_square(field, x, y), cell + (nucleus & cell))


def marks_nuclei(label_image: Mask) -> bool:
    """Tell whether a label image has both of its levels. One level, of any grey, marks cells."""
    return bool(((label_image > 0) & (label_image <= _NUCLEAR * label_image.max())).any())


def nuclei_of(label_image: Mask) -> Mask:
    """Return the pixels of a label image that mark nucleus."""
    return np.asarray((label_image > _NUCLEAR * label_image.max()) & marks_nuclei(label_image))


def outline_label_image(label_image: Mask) -> list[Outline]:
    """Outline each connected component of a label image, from the top down.

    Background is 0, the nucleus the highest level, and cytoplasm a level about halfway.
    """
    nuclei = nuclei_of(label_image)
    count, parts, stats, _ = cv2.connectedComponentsWithStats((label_image > 0).view(np.uint8))
    outlines = []
    for index in range(1, count):
        left, top, width, height, area = stats[index]
        if area >= _SMALLEST_CELL_PX2:
            window = np.s_[top : top + height, left : left + width]
            rings = trace(parts[window] == index, nuclei[window], speck_px2=1)
            cell, *nucleus = (ring + np.array([left, top], np.float32) for ring in rings)
            outlines.append(Outline(cell, tuple(nucleus)))
    return outlines

"""Images that show one cell each."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from leukoscope.core.arrays import RGB
from leukoscope.core.errors import ImageError
from leukoscope.core.field import RED_CELL_UM, Field, Outline
from leukoscope.core.protocols import Finder
from leukoscope.core.table import Row, Table
from leukoscope.imaging.cutouts import guessed_outline
from leukoscope.imaging.light import measure_view
from leukoscope.io.images import read_image
from leukoscope.io.inputs import Source, printable
from leukoscope.methods.model import Model
from leukoscope.pipeline.decision import label_cells
from leukoscope.pipeline.field import measure_smear

#: How many red cells a single-cell image spans when it shows nothing to measure.
_USUAL_WIDTH_RED_CELLS = 3


@dataclass(frozen=True)
class Classification:
    """The answer for one image. When it could not be read, ``error`` holds the cause."""

    image: str
    label: str | None = None
    confidence: float | None = None
    error: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict, repr=False, hash=False)
    review: str = ""


class Classifications(Table[Classification]):
    """An answer for each image, in order. Its table leaves out the images that failed."""

    columns = ("image", "label", "confidence")

    def rows(self) -> Iterator[Row]:
        """Yield a row for each image that was read."""
        return (row for row in super().rows() if row["label"])


def locate_cell(
    image: RGB, model: Model, pixel_size_um: float | None = None
) -> tuple[Field, Outline]:
    """Measure a single-cell image and outline the cell that it is about."""
    view = measure_view(image)
    if pixel_size_um is not None:
        red_cell_px = RED_CELL_UM / pixel_size_um
    elif (reading := model.ruler.read(view)).is_smear:
        red_cell_px = reading.red_cell_px
    else:
        red_cell_px = max(image.shape[:2]) / _USUAL_WIDTH_RED_CELLS
    measured = measure_smear(image, red_cell_px, view)
    return measured, central_cell(measured, model.finder)


def central_cell(measured: Field, finder: Finder) -> Outline:
    """Outline the cell nearest the middle, or guess an outline if there is none."""
    centre = np.array(measured.image.shape[1::-1]) / 2
    # A cell that runs off the side is a neighbour: the subject may be a platelet in the middle.
    outlines = [
        outline
        for outline in finder.find(measured)
        if not outline.cut_off
        or _distance(outline, centre) < 0.6 * max(outline.box.width, outline.box.height)
    ]
    nearest = min(outlines, key=lambda outline: _distance(outline, centre), default=None)
    return nearest or guessed_outline(measured)


def _distance(outline: Outline, point: Iterable[float]) -> float:
    return math.dist(outline.box.centre, point)


def classify_image(
    source: Source, model: Model, *, pixel_size_um: float | None = None
) -> Classification:
    """Classify the cell in one image."""
    name = printable(source.content) if isinstance(source.content, Path) else source.name
    try:
        measured, outline = locate_cell(read_image(source.content), model, pixel_size_um)
    except ImageError as error:
        return Classification(name, error=str(error))
    (answer,) = label_cells(model.classifier, measured, [outline])
    return Classification(
        name, answer.label, answer.confidence, None, answer.probabilities, answer.review
    )

"""A lab's labelled cells for ``adapt``: from labelled data, or from a corrected run folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from leukoscope.core.cells import Cell
from leukoscope.core.errors import ImageError, LabelError
from leukoscope.core.field import Field, Outline
from leukoscope.core.records import ImageResult
from leukoscope.core.taxonomy import LEUKOCYTE, RED_CELL
from leukoscope.evaluation.folds import group_numbers
from leukoscope.imaging.cutouts import Cutout, cut_out
from leukoscope.imaging.light import already_flat, measure_field
from leukoscope.imaging.thumbnails import decode_thumbnail, thumbnail_frame
from leukoscope.io.images import read_image
from leukoscope.io.labelled.records import parse_labels
from leukoscope.io.labelled.table import read_box, read_rows
from leukoscope.methods.model import Model
from leukoscope.pipeline.parallel import Progress, in_parallel
from leukoscope.runs.folder import CELLS, open_run
from leukoscope.training.corpus import read_corpus
from leukoscope.training.cutting import cut_cells
from leukoscope.training.recipe import Recipe
from leukoscope.training.targets import ARTEFACT
from leukoscope.training.tiles import outline_tile


@dataclass(frozen=True)
class LabCell:
    """One labelled cell.

    Attributes
    ----------
    group
        The number of its slide, patient or image.
    from_thumbnail
        Its image is gone, so its fine texture is not what ``count`` will see.
    """

    cutout: Cutout
    label: str
    group: int
    from_thumbnail: bool = False


def labelled_cells(
    data: Path, model: Model, pixel_size_um: float | None, progress: Progress
) -> Iterator[LabCell]:
    """Yield the typed cells of labelled data, less its ``val`` and ``test`` splits."""
    corpus = read_corpus(data, Recipe(), pixel_size_um=pixel_size_um)
    groups = group_numbers(corpus.shelves[0].images)
    for cutting in cut_cells(corpus, model, progress, by_finder=True):
        if cutting.label != LEUKOCYTE:
            yield LabCell(outline_tile(cutting)[1], cutting.label, groups[cutting.origin])


def corrected_cells(folder: Path, progress: Progress) -> Iterator[LabCell]:
    """Yield the cells in a run's ``cells.csv``, with the labels that it has now."""
    images = [image for image in open_run(folder).images if image.cells]
    labels = _corrected_labels(folder / CELLS, images)

    def cut(number: int) -> list[LabCell]:
        image = images[number]
        cells = [cell for cell in image.cells if id(cell) in labels]
        field = _field(image) if cells else None
        return [
            LabCell(cut_out(field, cell.outline), labels[id(cell)], number)
            if field
            else LabCell(_from_thumbnail(cell, image), labels[id(cell)], number, True)
            for cell in cells
        ]

    for cells in in_parallel(cut, range(len(images)), progress=progress):
        yield from cells


def _corrected_labels(table: Path, images: Sequence[ImageResult]) -> dict[int, str]:
    """Map the identity of each cell that has a type in ``table`` to that type."""
    try:
        rows = read_rows(table)
    except UnicodeDecodeError as error:
        raise LabelError(f"{table}: the text is not UTF-8. Save it as UTF-8.") from error
    except OSError as error:
        raise LabelError(f"{table}: {error.strerror}. It holds the run's labels.") from error
    # A name that a spreadsheet would run was written with an apostrophe before it.
    cells = {(c.image.lstrip("' "), c.box): c for image in images for c in image.cells}
    names = parse_labels((row["label"] for _, row in rows if row["label"]), table)
    labels = {}
    for line, row in rows:
        where = f"{table}, line {line}"
        if (cell := cells.get((row["path"].lstrip("' "), read_box(row, where)))) is None:
            raise LabelError(f"{where}: the run has no such cell. Change only the label column.")
        if (label := names.get(row["label"], LEUKOCYTE)) != LEUKOCYTE:
            labels[id(cell)] = ARTEFACT if label == RED_CELL else label
    return labels


def _field(image: ImageResult) -> Field | None:
    """Read an image again, unless it is gone or is no longer the one that was counted."""
    assert image.red_cell_px
    try:
        field = measure_field(read_image(Path(image.path or "")), image.red_cell_px)
    except ImageError:
        return None
    if field.image.shape[:2] != (image.height, image.width):
        return None
    cell = image.cells[0]
    then, now = _from_thumbnail(cell, image).image, cut_out(field, cell.outline).image
    middle = np.s_[20:-20, 20:-20]
    return field if cv2.absdiff(then[middle], now[middle]).mean() < 8 else None


def _from_thumbnail(cell: Cell, image: ImageResult) -> Cutout:
    assert image.red_cell_px
    picture = decode_thumbnail(cell.thumbnail)
    corner, zoom = thumbnail_frame(cell.box, image.red_cell_px, len(picture))
    field = already_flat(picture, image.red_cell_px * zoom)
    border, *nucleus = (
        ((ring - corner) * zoom).astype(np.float32)
        for ring in (cell.outline.cell, *cell.outline.nucleus)
    )
    return cut_out(field, Outline(border, tuple(nucleus)))

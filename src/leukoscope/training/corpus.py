"""The labelled images that a training run may fit on."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leukoscope.core.arrays import RGB
from leukoscope.core.errors import ImageError, LabelError
from leukoscope.core.field import RED_CELL_UM, Field
from leukoscope.core.taxonomy import LEUKOCYTE, RED_CELL
from leukoscope.imaging.light import flat_window, measure_field, measure_view
from leukoscope.io.folders import list_files
from leukoscope.io.images import read_image, read_mask
from leukoscope.io.labelled import LabelledImage, read_labelled
from leukoscope.methods.model import Model
from leukoscope.pipeline.parallel import Progress
from leukoscope.pipeline.single import locate_cell
from leukoscope.training.recipe import DataSource, Recipe
from leukoscope.training.scenes import Scene, real_scene
from leukoscope.training.tiles import TILE_PX, TILE_RED_CELL_PX, Cutting


@dataclass(frozen=True)
class Shelf:
    """One source: its images to fit on, and those of its ``val`` split."""

    source: DataSource
    images: Sequence[LabelledImage]
    validation: Sequence[LabelledImage]


@dataclass(frozen=True)
class Corpus:
    """All sources, less their ``val`` and ``test`` splits."""

    root: Path
    shelves: Sequence[Shelf]
    recipe: Recipe

    def _kept(self, label: str) -> str | None:
        return (
            None
            if label in (RED_CELL, *self.recipe.leave_out)
            else self.recipe.relabel.get(label, label)
        )

    def label_counts(self) -> Counter[str]:
        """Count the cells that become tiles."""
        return Counter(
            kept
            for shelf in self.shelves
            if shelf.source.use == "all"
            for image in shelf.images
            for label in ([image.label] if image.label else [a.label for a in image.annotations])
            if (kept := self._kept(label))
        )

    def usual_steps(self) -> dict[str, int]:
        """Plan for each network that the data can teach: 20 passes, within limits."""
        counts = self.label_counts()
        steps = {}
        if fields := sum(
            bool(image.annotations) for shelf in self.shelves for image in shelf.images
        ):
            steps["finder"] = min(max(fields, 100), 2000)
        if len(counts.keys() - {LEUKOCYTE}) > 1:
            steps["classifier"] = min(max(counts.total() // 3, 100), 5000)
        if not steps:
            raise LabelError(f"{self.root}: training needs boxed cells, or cells of two types.")
        return steps

    def fingerprint(self) -> str:
        """Return a hash that changes when the images or their labels do."""
        digest = hashlib.sha256(repr((self.recipe.relabel, self.recipe.leave_out)).encode())
        for shelf in self.shelves:
            digest.update(repr((shelf.source.use, shelf.source.red_cell_px)).encode())
            for image in shelf.images:
                status = image.path.stat()
                digest.update(repr((image, status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()

    def cuttings(self, start: Model | None, progress: Progress) -> Iterator[Cutting]:
        """Cut out each labelled cell."""
        images = [(s.source, i) for s in self.shelves if s.source.use == "all" for i in s.images]
        for done, (source, image) in enumerate(images, 1):
            field, middle = _measure(image, source, start)
            side_px = TILE_PX * field.red_cell_px / TILE_RED_CELL_PX
            boxed = [(annotation.label, annotation.box.centre) for annotation in image.annotations]
            for label, (x, y) in [(image.label, middle)] if image.label else boxed:
                if kept := self._kept(label):
                    tile = flat_window(field, x=x, y=y, side_px=side_px, size=TILE_PX)
                    yield Cutting(tile, kept, image.lab or source.path)
            progress(done, len(images))

    def scenes(self, start: Model | None) -> list[list[Scene]]:
        """Return the fields of each source."""
        return [
            [
                real_scene(
                    _measure(image, shelf.source, start)[0],
                    image.annotations,
                    _read(read_mask, image.mask) if image.mask else None,
                )
                for image in shelf.images
                if image.label is None
            ]
            for shelf in self.shelves
        ]


def read_corpus(root: Path, recipe: Recipe, *, pixel_size_um: float | None = None) -> Corpus:
    """Read the labels of every source of ``recipe``."""
    shelves = []
    for source in recipe.sources:
        if source.use == "background":
            images = [LabelledImage(path) for path in list_files((root / source.path).resolve())]
        else:
            images = read_labelled(root / source.path)
        fit = [image for image in images if image.split in (None, "train")]
        if not fit:
            raise LabelError(f"{root / source.path}: no images outside the val and test splits.")
        scale = source.red_cell_px or (pixel_size_um and RED_CELL_UM / pixel_size_um)
        validation = [image for image in images if image.split == "val"]
        shelves.append(Shelf(replace(source, red_cell_px=scale), fit, validation))
    corpus = Corpus(root, shelves, recipe)
    if not corpus.label_counts():
        raise LabelError(f"{root}: it holds no labelled cell to train on.")
    return corpus


def _read(reader: Callable[[Path], RGB], path: Path) -> RGB:
    try:
        return reader(path)
    except ImageError as error:
        raise LabelError(f"{path}: {error}. Mend or remove it, then train again.") from error


def _measure(
    image: LabelledImage, source: DataSource, start: Model | None
) -> tuple[Field, tuple[float, float]]:
    """Measure an image as inference would, and say where a single cell lies in it."""
    pixels = _read(read_image, image.path)
    scale = source.red_cell_px
    if start and image.label:
        field, outline = locate_cell(pixels, start, scale and RED_CELL_UM / scale)
        return field, outline.box.centre
    view = measure_view(pixels)
    if start and not scale:
        reading = start.ruler.read(pixels, view)
        scale = reading.red_cell_px if reading.is_smear else None
    if not scale:
        raise LabelError(f"{image.path}: its scale cannot be measured. Give the pixel size.")
    return measure_field(pixels, scale, view), (pixels.shape[1] / 2, pixels.shape[0] / 2)

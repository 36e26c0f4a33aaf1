"""The result of a count."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from statistics import median

from leukoscope.core.cells import Cell, Cells
from leukoscope.core.differential import Differential, Differentials, counted
from leukoscope.core.field import RED_CELL_UM

DISCLAIMER = "For research and teaching, not diagnosis."

#: Below this, chromatin and granules are lost, and with them the evidence of a cell's type.
CLASSIFIABLE_RED_CELL_PX = 18


class Status(StrEnum):
    """What became of an image."""

    COUNTED = "counted"
    BLANK = "blank"
    NOT_A_SMEAR = "not a smear"
    FAILED = "failed"


@dataclass(frozen=True)
class ImageResult:
    """One image and its cells.

    Attributes
    ----------
    image
        Its name, which is unique in the run: the sample, then the file's name.
    path
        The absolute path of its file, if it came from one.
    error
        The cause, when ``status`` is ``failed``.
    preview
        A small JPEG of the whole image, kept for the first few of each sample that hold cells.
    """

    sample: str
    image: str
    path: str | None
    status: Status
    error: str | None = None
    width: int | None = None
    height: int | None = None
    red_cell_px: float | None = None
    preview: bytes | None = field(default=None, repr=False)
    cells: tuple[Cell, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Provenance:
    """How a run was made.

    Attributes
    ----------
    pixel_size_um
        The pixel size that the user gave; None when it was measured in each image.
    drawn
        The images are the demonstration's drawings, not a real smear.
    """

    leukoscope_version: str
    created: str
    model_name: str
    model_sha256: str
    labels: tuple[str, ...]
    pixel_size_um: float | None = None
    drawn: bool = False


@dataclass(frozen=True)
class Result:
    """Everything that a count found. ``folder`` is where it is stored, if anywhere."""

    images: tuple[ImageResult, ...] = field(repr=False)
    provenance: Provenance
    folder: Path | None = None

    @cached_property
    def cells(self) -> Cells:
        """Every cell, in the order of the images."""
        return Cells(cell for image in self.images for cell in image.cells)

    @cached_property
    def samples(self) -> dict[str, list[ImageResult]]:
        """The images of each sample."""
        samples: dict[str, list[ImageResult]] = {}
        for image in self.images:
            samples.setdefault(image.sample, []).append(image)
        return samples

    @cached_property
    def differential(self) -> Differentials:
        """The differential of each sample."""
        return Differentials(map(self._differential, self.samples))

    @property
    def failures(self) -> tuple[ImageResult, ...]:
        """The images that could not be read."""
        return tuple(image for image in self.images if image.status is Status.FAILED)

    def describe_scale(self, sample: str) -> str | None:
        """Say at what scale a sample was counted; None if none of its images was."""
        sizes = [image.red_cell_px for image in self.samples[sample] if image.red_cell_px]
        if not sizes:
            return None
        typical, varies = median(sizes), max(sizes) > 1.3 * min(sizes)
        spread = f" (from {min(sizes):.0f} to {max(sizes):.0f})" if varies else ""
        origin = "measured" if self.provenance.pixel_size_um is None else "given"
        return (
            f"Scale, as {origin}: {RED_CELL_UM / typical:.3f} µm a pixel, "
            f"{typical:.0f} px a red cell{spread}."
        )

    def _differential(self, sample: str) -> Differential:
        images = self.samples[sample]
        labels = (cell.label for image in images for cell in image.cells)
        differential = Differential.of(sample, labels, self.provenance.labels)
        notices = [*differential.notices, *_image_notices(images)]
        if self.provenance.drawn:
            notices.insert(0, "This smear is drawn, not real. It is no evidence of accuracy.")
        return replace(differential, notices=tuple(notices))


def _image_notices(images: list[ImageResult]) -> list[str]:
    statuses = Counter(image.status for image in images)
    coarse = sum(0 < (image.red_cell_px or 0) < CLASSIFIABLE_RED_CELL_PX for image in images)
    return [
        f"{counted(number, 'image')}: {text}"
        for number, text in (
            (statuses[Status.BLANK], "blank, so no cells were counted there."),
            (statuses[Status.NOT_A_SMEAR], "not a blood smear, so no cells were counted there."),
            (statuses[Status.FAILED], "could not be read."),
            (coarse, "magnification too low to tell cell types apart. Use 40x or more."),
        )
        if number
    ]

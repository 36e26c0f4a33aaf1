"""The result of a count."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from leukoscope.core.cells import Cells
from leukoscope.core.differential import Differential
from leukoscope.core.records import ImageResult, Provenance, Status
from leukoscope.core.sample import Sample

DISCLAIMER = "For research and teaching, not diagnosis."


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
    def samples(self) -> dict[str, Sample]:
        """Each sample, by its name."""
        images: dict[str, list[ImageResult]] = {}
        for image in self.images:
            images.setdefault(image.sample, []).append(image)
        return {name: Sample(name, tuple(own), self.provenance) for name, own in images.items()}

    @cached_property
    def differential(self) -> Differential:
        """The differentials of all samples, one after another. They are never pooled."""
        return Differential(
            line for sample in self.samples.values() for line in sample.differential
        )

    @property
    def failures(self) -> tuple[ImageResult, ...]:
        """The images that could not be read."""
        return tuple(image for image in self.images if image.status is Status.FAILED)

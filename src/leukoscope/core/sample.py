"""One sample's count, and what its reader must be told."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

from leukoscope.core.cells import Cells
from leukoscope.core.differential import Differential, count_white_cells, tally
from leukoscope.core.field import CLASSIFIABLE_RED_CELL_PX, RED_CELL_UM
from leukoscope.core.records import ImageResult, Provenance, Status
from leukoscope.core.review import sample_doubt
from leukoscope.core.taxonomy import is_nucleated

#: Laboratories count at least this many white cells.
ENOUGH_WHITE_CELLS = 100


def counted(number: int, noun: str) -> str:
    """Return ``1 cell`` or ``2 cells``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Sample:
    """The images of one folder."""

    name: str
    images: tuple[ImageResult, ...] = field(repr=False)
    provenance: Provenance = field(repr=False)

    @cached_property
    def cells(self) -> Cells:
        """Its cells, counted or not."""
        return Cells(cell for image in self.images for cell in image.cells)

    @cached_property
    def repeats(self) -> Cells:
        """Further sightings of its cells, which are not counted."""
        return Cells(cell for image in self.images for cell in image.repeats)

    @cached_property
    def white_cells(self) -> int:
        """The number of cells in the 100%."""
        return count_white_cells(cell.label for cell in self.cells)

    @cached_property
    def differential(self) -> Differential:
        """Its differential."""
        labels = (cell.label for cell in self.cells)
        return tally(self.name, labels, self.provenance.labels, unfamiliar=bool(self.doubt))

    @cached_property
    def doubt(self) -> str | None:
        """Why it is unfamiliar as a whole, so that its shares mean little; None if it is not."""
        reviews = [cell.review for cell in self.cells if is_nucleated(cell.label)]
        return None if self.provenance.drawn else sample_doubt(reviews)

    @property
    def summary(self) -> str:
        """How much was counted, in a line."""
        white, images = counted(self.white_cells, "white cell"), counted(len(self.images), "image")
        review = f"{sum(bool(cell.review) for cell in self.cells):,} to review"
        return f"{'unfamiliar; ' if self.doubt else ''}{white} in {images}; {review}"

    @property
    def scale(self) -> str | None:
        """The scale at which it was counted, in a sentence; None if no image was."""
        sizes = [image.red_cell_px for image in self.images if image.red_cell_px]
        if not sizes:
            return None
        typical, varies = median(sizes), max(sizes) > 1.3 * min(sizes)
        spread = f" (from {min(sizes):.0f} to {max(sizes):.0f})" if varies else ""
        origin = "measured" if self.provenance.pixel_size_um is None else "given"
        return (
            f"Scale, as {origin}: {RED_CELL_UM / typical:.3f} µm a pixel, "
            f"{typical:.0f} px a red cell{spread}."
        )

    @property
    def notices(self) -> tuple[str, ...]:
        """What to know before reading the differential."""
        return (*filter(None, [self.doubt]), *self._count_notices(), *self._image_notices())

    def _count_notices(self) -> Iterator[str]:
        if self.provenance.drawn:
            yield "This smear is drawn, not real. It is no evidence of accuracy."
        if blasts := sum(cell.label == "blast" for cell in self.cells):
            yield (
                f"{counted(blasts, 'cell')} classified as blast. Blasts are not expected in "
                "healthy blood, and the model can mistake other cells for them: a person should "
                "look at each."
            )
        if not self.white_cells:
            yield "No white cells were found, so there is no differential."
            return
        if self.white_cells < ENOUGH_WHITE_CELLS:
            yield (
                f"Too few cells: {counted(self.white_cells, 'white cell')} counted, and a "
                f"differential needs at least {ENOUGH_WHITE_CELLS}. Add more fields."
            )
        if "blast" not in self.provenance.labels:
            yield "This model was trained without blasts. It gives any blast another label."

    def _image_notices(self) -> Iterator[str]:
        if self.repeats:
            yield (
                f"{counted(len(self.repeats), 'repeat')} joined: a cell that is in several images "
                "is counted once."
            )
        statuses = Counter(image.status for image in self.images)
        coarse = sum(0 < (i.red_cell_px or 0) < CLASSIFIABLE_RED_CELL_PX for i in self.images)
        for number, text in (
            (statuses[Status.BLANK], "blank, so no cells were counted there."),
            (statuses[Status.NOT_A_SMEAR], "not a blood smear, so no cells were counted there."),
            (statuses[Status.FAILED], "could not be read."),
            (coarse, "too few pixels a cell to tell types apart. Use a higher magnification."),
        ):
            if number:
                yield f"{counted(number, 'image')}: {text}"

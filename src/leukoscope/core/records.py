"""What a run keeps about each image, and about itself."""

from dataclasses import dataclass, field
from enum import StrEnum

from leukoscope.core.box import Box
from leukoscope.core.cells import Cell


class Status(StrEnum):
    """What became of an image."""

    COUNTED = "counted"
    BLANK = "blank"
    NOT_A_SMEAR = "not a smear"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class ImageResult:
    """One image or slide, and its cells.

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
    repeats
        Its cells that are counted in another image of the sample, and so are not in ``cells``.
    excluded
        Its cells that a reviewer took out of the count. Nor are these in ``cells``.
    region
        For a slide: the parts of the monolayer in which cells were counted. None for a field.
    digest
        A hash of its file.
    blast_lift
        The factor by which its sample's many blasts have raised each cell's odds of being one.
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
    repeats: tuple[Cell, ...] = field(default=(), repr=False)
    excluded: tuple[Cell, ...] = field(default=(), repr=False)
    region: tuple[Box, ...] | None = field(default=None, repr=False)
    digest: str | None = field(default=None, repr=False)
    blast_lift: float = field(default=1.0, repr=False)

    @property
    def sightings(self) -> tuple[Cell, ...]:
        """Every cell that it shows, counted or not."""
        return self.cells + self.repeats + self.excluded


@dataclass(frozen=True)
class Provenance:
    """How a run was made.

    Attributes
    ----------
    pixel_size_um
        The pixel size that the user gave; None when it was measured in each image.
    drawn
        The images are the demonstration's drawings, not a real smear.
    cell_limit
        The number of white cells at which the count of a slide stops, if any.
    model_folder
        Where the model was, unless it is a shipped one or was only in memory.
    finished
        False while the count runs, and after it was interrupted.
    """

    leukoscope_version: str
    created: str
    model_name: str
    model_sha256: str
    labels: tuple[str, ...]
    pixel_size_um: float | None = None
    drawn: bool = False
    cell_limit: int | None = None
    model_folder: str | None = None
    finished: bool = True


@dataclass(frozen=True)
class Signature:
    """A person's sign-off of a sample."""

    name: str
    comment: str
    time: str


@dataclass(frozen=True)
class Notes:
    """What people have added to a sample, besides labels.

    Attributes
    ----------
    white_cell_count
        In 10⁹ a litre, from another instrument.
    signature
        None if it was never signed, or was changed since.
    shelved
        The number of corrected cells whose image has changed or has left the run.
    """

    white_cell_count: float | None = None
    signature: Signature | None = None
    shelved: int = 0

"""What a run keeps about each image, and about itself."""

from dataclasses import dataclass, field
from enum import StrEnum

from leukoscope.core.cells import Cell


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
    repeats
        Its cells that are counted in another image of the sample, and so are not in ``cells``.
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

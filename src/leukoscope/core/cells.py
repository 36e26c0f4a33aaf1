"""Found cells."""

from dataclasses import dataclass, field, fields

from leukoscope.core.box import Box
from leukoscope.core.field import Outline
from leukoscope.core.table import Table


@dataclass(frozen=True, kw_only=True, slots=True)
class Measurements:
    """The size and shape of one cell.

    Attributes
    ----------
    diameter_um
        Of the circle with the cell's area.
    nucleus_cell_ratio
        Nucleus area over cell area.
    roundness
        ``4 pi area / perimeter**2``: 1 for a circle.
    lobes
        Parts of the nucleus that narrow necks or gaps divide.
    """

    area_um2: float
    diameter_um: float
    nucleus_cell_ratio: float
    roundness: float
    lobes: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Cell(Measurements):
    """One found, classified and measured cell.

    Attributes
    ----------
    label
        The best answer: a person's, where there is one.
    review
        The reasons why a person should look at it, joined by ``"; "``. It is empty when there are
        none, and once a person has looked.
    model_label, model_review, runner_up
        The model's own answer, its reasons to doubt it, and its next best answer.
    reviewed_by, reviewed_at
        Who last confirmed or corrected it, and when; empty if nobody has.
    added
        The finder missed it, and a person pointed it out.
    excluded
        A person took it out of the count.
    id
        Its number in a run. No other cell of that run ever has it.
    probabilities
        The classifier's probability for each of its labels.
    thumbnail
        A JPEG of the cell and its surroundings, at the same physical scale for every cell.
    counted_in, counted_as
        For a repeat: the image in which the same cell is counted, and its ``id`` there.
    """

    sample: str
    image: str
    x0: int
    y0: int
    x1: int
    y1: int
    label: str
    confidence: float
    review: str
    model_label: str = field(repr=False)
    model_review: str = field(repr=False)
    runner_up: str = field(repr=False)
    probabilities: dict[str, float] = field(repr=False, hash=False)
    outline: Outline = field(repr=False, compare=False)
    thumbnail: bytes = field(repr=False)
    counted_in: str | None = field(default=None, repr=False)
    counted_as: int | None = field(default=None, repr=False, compare=False)
    reviewed_by: str = field(default="", repr=False)
    reviewed_at: str = field(default="", repr=False)
    added: bool = field(default=False, repr=False)
    excluded: bool = field(default=False, repr=False)
    id: int = field(default=0, repr=False, compare=False)

    @property
    def box(self) -> Box:
        """The four corners together."""
        return Box(self.x0, self.y0, self.x1, self.y1)


class Cells(Table[Cell]):
    """Cells, and the table in ``cells.csv``."""

    columns = (
        *("sample", "image", *Box._fields, "label", "confidence", "review"),
        *(item.name for item in fields(Measurements)),
        *("model_label", "reviewed_by", "reviewed_at"),
    )

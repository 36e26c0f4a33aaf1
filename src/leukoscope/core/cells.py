"""Found cells."""

from dataclasses import dataclass, field, fields

from leukoscope.core.box import Box
from leukoscope.core.field import Outline
from leukoscope.core.table import Table


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class Cell(Measurements):
    """One found, classified and measured cell.

    Attributes
    ----------
    review
        The reasons why a person should look at it, joined by ``"; "``; empty when there are none.
    probabilities
        The classifier's probability for each of its labels.
    thumbnail
        A JPEG of the cell and its surroundings, at the same physical scale for every cell.
    counted_in
        For a repeat: the image in which the same cell is counted.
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
    probabilities: dict[str, float] = field(repr=False, hash=False)
    outline: Outline = field(repr=False, compare=False)
    thumbnail: bytes = field(repr=False)
    counted_in: str | None = field(default=None, repr=False)

    @property
    def box(self) -> Box:
        """The four corners together."""
        return Box(self.x0, self.y0, self.x1, self.y1)


class Cells(Table[Cell]):
    """Cells, and the table in ``cells.csv``."""

    columns = (
        *("sample", "image", *Box._fields, "label", "confidence", "review"),
        *(item.name for item in fields(Measurements)),
    )

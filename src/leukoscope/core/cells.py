"""Cells, and the images that they were found in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import overload

from leukoscope.core.box import Box
from leukoscope.core.field import Outline
from leukoscope.core.table import Row, Table


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Cell:
    """One found and classified cell.

    Attributes
    ----------
    review
        Why a person should look at it; empty when there is no reason.
    probabilities
        The classifier's probability for each of its labels.
    thumbnail
        A JPEG of the cell and its surroundings, at the same physical scale for every cell.
    """

    sample: str
    image: str
    box: Box
    label: str
    confidence: float
    review: tuple[str, ...]
    measurements: Measurements
    probabilities: dict[str, float] = field(repr=False, hash=False)
    outline: Outline = field(repr=False, compare=False)
    thumbnail: bytes = field(repr=False)


class Cells(Table, Sequence[Cell]):
    """A sequence of cells that is also the table in ``cells.csv``."""

    columns = (
        *("sample", "image", *Box._fields, "label", "confidence", "review"),
        *(item.name for item in fields(Measurements)),
    )

    def __init__(self, cells: Iterable[Cell] = ()) -> None:
        self._cells = tuple(cells)

    def __len__(self) -> int:
        return len(self._cells)

    @overload
    def __getitem__(self, index: int) -> Cell: ...
    @overload
    def __getitem__(self, index: slice) -> "Cells": ...
    def __getitem__(self, index: int | slice) -> "Cell | Cells":
        return Cells(self._cells[index]) if isinstance(index, slice) else self._cells[index]

    def __repr__(self) -> str:
        return f"<{len(self)} cells>"

    def rows(self) -> Iterator[Row]:
        """Yield a row for each cell."""
        for cell in self._cells:
            yield {
                "sample": cell.sample,
                "image": cell.image,
                **cell.box._asdict(),
                "label": cell.label,
                "confidence": cell.confidence,
                "review": "; ".join(cell.review),
                **asdict(cell.measurements),
            }

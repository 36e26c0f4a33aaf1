"""Single cells at one scale, flat, with model-derived masks: the stock that training draws on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np

from leukoscope.core.arrays import RGB, Array, Mask
from leukoscope.imaging.light import optical_density
from leukoscope.training.teacher import chromatin, outline_cell, outline_nucleus

TILE_PX = 176
TILE_RED_CELL_PX = 47


@dataclass(frozen=True)
class Cutting:
    """A flat square of ``TILE_PX`` with a labelled cell at its centre."""

    image: RGB
    label: str
    lab: str


@dataclass(frozen=True)
class Tile:
    """What is known of one tile. The circle encloses its cell."""

    label: str
    lab: str
    x: float
    y: float
    radius: float
    cell_certainty: float
    nucleus_certainty: float
    has_neighbour: bool


@dataclass(frozen=True)
class Tiles:
    """All tiles. ``masks`` is 0 outside the central cell, 1 in cytoplasm and 2 in nucleus."""

    facts: Sequence[Tile]
    images: Array
    masks: Array

    def __iter__(self) -> Iterator[tuple[int, Tile]]:
        return enumerate(self.facts)


def prepare_tiles(cuttings: Iterable[Cutting], folder: Path) -> Tiles:
    """Outline ``cuttings`` into files in ``folder``, unless it holds them already."""
    index = folder / "tiles.json"
    if not index.exists():
        facts = []
        with (folder / "images").open("wb") as images, (folder / "masks").open("wb") as masks:
            for cutting in cuttings:
                tile, mask = _outline(cutting)
                facts.append(asdict(tile))
                images.write(cutting.image.tobytes())
                masks.write(mask.tobytes())
        index.write_text(json.dumps(facts))
    tiles = [Tile(**fact) for fact in json.loads(index.read_text())]
    shape = (len(tiles), TILE_PX, TILE_PX)
    return Tiles(
        tiles,
        np.asarray(np.memmap(folder / "images", np.uint8, "r", shape=(*shape, 3))),
        np.asarray(np.memmap(folder / "masks", np.uint8, "r", shape=shape)),
    )


def _outline(cutting: Cutting) -> tuple[Tile, Mask]:
    cell, cell_certainty = outline_cell(cutting.image)
    nucleus, nucleus_certainty = outline_nucleus(cutting.image, cell)
    middle = TILE_PX / 2
    (x, y), radius = (middle, middle), 0.8 * TILE_RED_CELL_PX
    if cell[TILE_PX // 2, TILE_PX // 2]:
        (x, y), radius = cv2.minEnclosingCircle(cv2.findNonZero(cell))
    else:
        cell_certainty = 0.0
    neighbour = _has_neighbour(cutting.image, cell, nucleus)
    tile = Tile(
        cutting.label, cutting.lab, x, y, radius, cell_certainty, nucleus_certainty, neighbour
    )
    return tile, cell + (nucleus & cell)


def _has_neighbour(image: RGB, cell: Mask, nucleus: Mask) -> bool:
    """Tell whether a second nucleus, which no mask marks, is in view."""
    if not nucleus.any():
        return True
    score = cv2.blur(chromatin(optical_density(image)), (5, 5))
    dark = ((score > 0.7 * np.median(score[nucleus > 0])) & (cell == 0)).astype(np.uint8)
    thick = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return bool(thick.sum() > 0.15 * TILE_RED_CELL_PX**2)

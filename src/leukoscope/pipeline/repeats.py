"""Counting a cell once, though several images of its sample show it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from leukoscope.core.arrays import Array
from leukoscope.core.cells import Cell
from leukoscope.core.records import ImageResult
from leukoscope.imaging.light import optical_density
from leukoscope.imaging.likeness import (
    SIDE_PX,
    Sighting,
    same_cut_cell,
    same_whole_cell,
    signatures,
    turns_between,
)
from leukoscope.imaging.thumbnails import decode_thumbnail, thumbnail_frame

_CANDIDATES = 3
_ALIKE = 0.5
#: A cut cell has no signature, so it is sought only in this many images before and after its own.
_NEARBY_IMAGES = 3
_BLOCK, _HELD = 128, 1024


def find_repeats(images: Sequence[ImageResult], fill: Callable[[Cell], Cell]) -> dict[int, int]:
    """Map the ``id`` of each repeat in one sample to that of the sighting that is counted.

    That is one which a person has looked at, or else the first whole one.

    Parameters
    ----------
    fill
        Returns a cell with its outline and thumbnail. Few of those are held at a time.
    """
    if sum(bool(image.sightings) for image in images) < 2:
        return {}
    places = [(number, cell) for number, image in enumerate(images) for cell in image.sightings]
    places.sort(key=lambda place: (place[1].outline.cut_off, place[0], place[1].box))
    prints = [0] * len(places)

    @lru_cache(_HELD)
    def sight(index: int) -> Sighting:
        number, cell = places[index][0], fill(places[index][1])
        prints[index] = hash(cell.thumbnail)
        return _sighting(cell, images[number])

    # For each cell: the first that it repeats, and for that one, the images that show it.
    first = list(range(len(places)))
    shown: dict[int, set[int]] = {}
    for index, rivals in _candidates(places, sight, prints):
        number = places[index][0]
        for rival, degrees in rivals:
            seen_in = shown.get(first[rival], {places[rival][0]})
            # One image does not show a cell twice.
            if number not in seen_in and (
                prints[index] == prints[rival]
                or (
                    same_cut_cell(sight(index), sight(rival))
                    if degrees is None
                    else same_whole_cell(sight(index), sight(rival), degrees)
                )
            ):
                first[index], shown[first[rival]] = first[rival], seen_in | {number}
                break
    groups = defaultdict(list)
    for (_, cell), to in zip(places, first, strict=True):
        groups[to].append(cell)
    return {
        cell.id: kept.id
        for group in groups.values()
        for kept in [max(group, key=lambda cell: (cell.reviewed_at, cell.added))]
        for cell in group
        if cell is not kept
    }


def _candidates(
    places: Sequence[tuple[int, Cell]], sight: Callable[[int], Sighting], prints: Sequence[int]
) -> Iterator[tuple[int, Sequence[tuple[int, float | None]]]]:
    """Yield each cell in turn, with the earlier ones that it might repeat, and at what angle."""
    whole = sum(not cell.outline.cut_off for _, cell in places)
    spectra = np.array([sight(index).spectrum for index in range(whole)])
    if whole:
        yield from _alike(spectra)
    by_image: dict[int, list[int]] = defaultdict(list)
    copies: dict[int, int] = {}
    for index, (number, _) in enumerate(places):
        if index >= whole:
            sight(index)
            near = range(number - _NEARBY_IMAGES, number + _NEARBY_IMAGES + 1)
            copy = [copies[prints[index]]] if prints[index] in copies else []
            yield index, [(r, None) for r in copy + [r for other in near for r in by_image[other]]]
        by_image[number].append(index)
        copies.setdefault(prints[index], index)


def _alike(spectra: Array) -> Iterator[tuple[int, Sequence[tuple[int, float]]]]:
    blocks = range(0, len(spectra), _BLOCK)
    vectors = np.concatenate([signatures(spectra[start : start + _BLOCK]) for start in blocks])
    for start in blocks:
        likeness = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        for index, row in enumerate(likeness, start):
            if len(alike := np.flatnonzero(row[:index] > _ALIKE)):
                best = alike[np.argsort(-row[alike], kind="stable")[:_CANDIDATES]]
                turns = zip(
                    best.tolist(), turns_between(spectra[index], spectra[best]), strict=True
                )
                yield index, [(rival, degrees) for rival, degrees in turns if degrees is not None]


def _sighting(cell: Cell, image: ImageResult) -> Sighting:
    assert image.red_cell_px and image.width and image.height
    picture = decode_thumbnail(cell.thumbnail, halved=True)
    corner, zoom = thumbnail_frame(cell.box, image.red_cell_px, SIDE_PX)
    moments = cv2.moments(((cell.outline.cell - corner) * zoom - 0.5).astype(np.float32))
    # The step to the glass that fills the square beyond the image reaches a few pixels in.
    left, top = np.maximum(np.ceil(-corner * zoom + 3), 2).astype(int)
    right, bottom = np.minimum(((image.width, image.height) - corner) * zoom - 3, SIDE_PX - 2)
    seen = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    seen[top : max(0, int(bottom)), left : max(0, int(right))] = 1
    area = moments["m00"]
    centre = moments["m10"] / area, moments["m01"] / area
    return Sighting.of(optical_density(picture[..., 1].copy()), seen, centre, (area / np.pi) ** 0.5)

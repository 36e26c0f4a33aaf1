"""Counting a cell once, though several images of its sample show it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from leukoscope.core.cells import Cell
from leukoscope.core.records import ImageResult
from leukoscope.imaging.light import optical_density
from leukoscope.imaging.likeness import (
    SIDE_PX,
    Sighting,
    fine_detail,
    same_cut_cell,
    same_whole_cell,
)
from leukoscope.imaging.thumbnails import decode_thumbnail, thumbnail_frame

_CANDIDATES = 3
_ALIKE = 0.5
#: A cut cell has no signature, so it is sought only in this many images before and after its own.
_NEARBY_IMAGES = 3
_BLOCK = 1024


def join_repeats(images: Sequence[ImageResult]) -> list[ImageResult]:
    """Move each later sighting of a cell from its image's ``cells`` to its ``repeats``.

    A whole sighting is counted before a cut one. Samples are never compared.
    """
    samples: dict[str, list[ImageResult]] = defaultdict(list)
    for image in images:
        samples[image.sample].append(image)
    joined = {image.image: image for own in samples.values() for image in _join(own)}
    return [joined[image.image] for image in images]


def _join(images: Sequence[ImageResult]) -> Sequence[ImageResult]:
    if sum(bool(image.cells) for image in images) < 2:
        return images
    places = [(number, cell) for number, image in enumerate(images) for cell in image.cells]
    places.sort(key=lambda place: place[1].outline.cut_off)
    # For each cell: the one that is counted for it, and for that one, the images that show it.
    counted = list(range(len(places)))
    shown = [{number} for number, _ in places]
    sightings = [_sighting(cell, images[number]) for number, cell in places]
    for index, rivals in _candidates(places, sightings):
        number, cell = places[index]
        same = same_cut_cell if cell.outline.cut_off else same_whole_cell
        for rival in rivals:
            # One image does not show a cell twice.
            if number not in shown[counted[rival]] and (
                cell.thumbnail == places[rival][1].thumbnail
                or same(sightings[index], sightings[rival])
            ):
                counted[index] = counted[rival]
                shown[counted[rival]].add(number)
                break
    firsts = {id(cell): places[to][1] for (_, cell), to in zip(places, counted, strict=True)}
    return [
        replace(
            image,
            cells=tuple(cell for cell in image.cells if firsts[id(cell)] is cell),
            repeats=tuple(
                replace(cell, counted_in=first.image)
                for cell in image.cells
                if (first := firsts[id(cell)]) is not cell
            ),
        )
        for image in images
    ]


def _candidates(
    places: Sequence[tuple[int, Cell]], sightings: Sequence[Sighting]
) -> Iterator[tuple[int, list[int]]]:
    """Yield each cell in turn, with the earlier ones that it might repeat."""
    whole = sum(not cell.outline.cut_off for _, cell in places)
    signatures = np.array([sighting.signature for sighting in sightings[:whole]])
    for start in range(0, whole, _BLOCK):
        likeness = signatures[start : start + _BLOCK] @ signatures[: start + _BLOCK].T
        for index, row in enumerate(likeness, start):
            alike = np.flatnonzero(row[:index] > _ALIKE)
            yield index, alike[np.argsort(-row[alike], kind="stable")[:_CANDIDATES]].tolist()
    by_image: dict[int, list[int]] = defaultdict(list)
    copies: dict[bytes, int] = {}
    for index, (number, cell) in enumerate(places):
        if index >= whole:
            near = range(number - _NEARBY_IMAGES, number + _NEARBY_IMAGES + 1)
            copy = [copies[cell.thumbnail]] if cell.thumbnail in copies else []
            yield index, copy + [rival for other in near for rival in by_image[other]]
        by_image[number].append(index)
        copies.setdefault(cell.thumbnail, index)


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
    detail = fine_detail(optical_density(picture[..., 1].copy()))
    return Sighting(detail, seen, centre, (area / np.pi) ** 0.5)

"""Telling whether two thumbnails show the very same cell.

Cells of one type look alike, but no two share their chromatin and the red cells around them. A
cheap signature that ignores rotation proposes pairs, and aligned fine detail decides.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from leukoscope.core.arrays import Array, Mask

#: The side at which thumbnails are compared: 0.4 µm a pixel.
SIDE_PX = 64

_RINGS, _ANGLES, _HARMONICS = 8, 64, 10
SPECTRUM = np.dtype((np.complex64, (_HARMONICS, _RINGS)))
#: Correlations. Of different real cells, none was seen to reach both of the last two.
_PROMISING, _SAME_CELL, _SAME_SURROUNDINGS = 0.6, 0.8, 0.75
#: Where only glass surrounds it, the cell alone must carry the proof.
_SAME_LONE_CELL = 0.985
_ROUGHLY_SAME_SURROUNDINGS = 0.1
#: On bare glass, three quarters of the detail is under this.
_BARE_GLASS = 0.012
_LEAST_SHARED_PX2 = 60


@dataclass(frozen=True, eq=False)
class Sighting:
    """One cell in one image, in a square of ``SIDE_PX``.

    Attributes
    ----------
    detail
        The fine texture of its optical density.
    seen
        The part of the square that lies inside the image.
    centre, radius
        Of the cell's visible part.
    """

    detail: Array
    seen: Mask
    centre: tuple[float, float]
    radius: float

    @cached_property
    def spectrum(self) -> Array:
        """The Fourier series around each ring of the cell, less its mean, at unit power."""
        flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        polar = cv2.warpPolar(self.detail, (_RINGS, _ANGLES), self.centre, self.radius, flags)
        series = np.fft.rfft(polar, axis=0)[1 : _HARMONICS + 1] * np.sqrt(np.arange(_RINGS))
        return np.asarray(series / (np.linalg.norm(series) + 1e-9), np.complex64)

    @property
    def from_middle(self) -> Array:
        """Each pixel's distance from the centre."""
        x, y = (
            np.arange(SIDE_PX, dtype=np.float32) - np.array(self.centre, np.float32)[:, None]
        ) ** 2
        return np.asarray(np.sqrt(x + y[:, None]))

    @classmethod
    def of(cls, density: Array, seen: Mask, centre: tuple[float, float], radius: float) -> Self:
        """Keep the band that survives a change of focus and of encoder, yet tells cells apart."""
        fine, coarse = (cv2.GaussianBlur(density, (0, 0), sigma) for sigma in (0.8, 2))
        return cls(fine - coarse, seen, centre, radius)


def signatures(spectra: Array) -> Array:
    """Return a unit vector for each spectrum, which is the same however its cell is turned."""
    # The phase between neighbouring rings does not depend on the angle.
    twist = spectra[..., 1:-1] * spectra[..., 2:].conj()
    twist /= np.sqrt(np.abs(twist)) + 1e-9
    power = np.abs(spectra[..., 1:])
    power -= power.mean(axis=(1, 2), keepdims=True)
    vectors = np.concatenate([power, twist.real, twist.imag], axis=2).reshape(len(spectra), -1)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


def turns_between(spectrum: Array, others: Array) -> list[float | None]:
    """Return the angle at which a cell best fits each of some others; None if it fits at none."""
    products = np.zeros((len(others), _HARMONICS + 1), complex)
    products[:, 1:] = (spectrum.conj() * others).sum(axis=2)
    return [
        -180 * float(fit.argmax()) / _ANGLES if fit.max() >= _PROMISING else None
        for fit in np.fft.irfft(products, 2 * _ANGLES) * _ANGLES
    ]


def same_whole_cell(first: Sighting, second: Sighting, degrees: float) -> bool:
    """Compare two whole cells, near an angle and at a slightly different scale."""
    matrix = cv2.getRotationMatrix2D(first.centre, degrees, second.radius / first.radius)
    matrix[:, 2] += np.subtract(second.centre, first.centre)
    return _agree(first, second, matrix)


def best_shift(cut: Sighting, other: Sighting) -> tuple[float, tuple[int, int]] | None:
    """Return how well, and by what shift, a cut cell fits another; None if it does not."""
    x, y, width, height = cv2.boundingRect(cut.seen)
    reach = SIDE_PX // 4
    around = cv2.copyMakeBorder(other.detail, *(reach,) * 4, cv2.BORDER_CONSTANT)
    around = around[y : y + height + 2 * reach, x : x + width + 2 * reach]
    if not width * height:
        return None
    part = cut.detail[y : y + height, x : x + width]
    _, best, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(around, part, cv2.TM_CCOEFF_NORMED))
    shift = left - reach, top - reach
    # A neighbour of the cell matches too, since it has the same surroundings.
    if best < 0.4 or math.dist(np.add(cut.centre, shift), other.centre) > other.radius:
        return None
    return best, shift


def same_cut_cell(cut: Sighting, other: Sighting, shift: tuple[int, int]) -> bool:
    """Compare a cell at the edge of its image with one in a field that was moved, not turned."""
    return _agree(cut, other, np.column_stack([np.eye(2), shift]))


def _agree(first: Sighting, second: Sighting, matrix: Array) -> bool:
    """Refine the map from ``first`` to ``second``, then compare the cell and what is around it."""
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 3e-3)
    size, flags = (SIDE_PX, SIDE_PX), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    distance = first.from_middle
    around = distance > first.radius + 4
    near = (cv2.warpAffine(second.seen, matrix, size, flags=flags) & first.seen > 0) & around
    rough = first.detail[near], cv2.warpAffine(second.detail, matrix, size, flags=flags)[near]
    # Refining is slow, and in a sample of one cell type most pairs differ only out here.
    if _shows_something(rough) and _correlation(*rough) < _ROUGHLY_SAME_SURROUNDINGS:
        return False
    try:
        _, matrix = cv2.findTransformECC(
            first.detail,
            second.detail,
            matrix.astype(np.float32),
            cv2.MOTION_AFFINE,
            stop,
            cv2.warpAffine(first.seen, matrix, size) & second.seen,
            1,
        )
    except cv2.error:  # it found no way to bring them closer
        return False
    moved = cv2.warpAffine(second.detail, matrix, size, flags=flags)
    shared = first.seen & cv2.warpAffine(second.seen, matrix, size, flags=flags)
    # The cell's own rim is left out of both: every round cell has one.
    inside = (shared > 0) & (distance < first.radius - 2.5)
    outside = (shared > 0) & around
    if inside.sum() < _LEAST_SHARED_PX2 / 2:
        return False
    rings = distance[inside].astype(int)
    cell = _correlation(*(_less_ring_means(part[inside], rings) for part in (first.detail, moved)))
    fine = first.detail[outside], moved[outside]
    if not _shows_something(fine):
        return bool(cell >= _SAME_LONE_CELL and inside.sum() >= _LEAST_SHARED_PX2)
    surroundings = _correlation(*fine)
    # What spoils the match of one cell, such as focus, spoils that of its surroundings too.
    return surroundings >= _SAME_SURROUNDINGS and cell >= max(_SAME_CELL, surroundings - 0.08)


def _shows_something(parts: tuple[Array, Array]) -> bool:
    """Tell whether both hold more than the blur of the cell's own edge, which any two share."""
    return len(parts[0]) >= _LEAST_SHARED_PX2 and all(
        4 * np.count_nonzero(np.abs(part) >= _BARE_GLASS) >= len(part) for part in parts
    )


def _less_ring_means(values: Array, rings: Array) -> Array:
    """Take away what any round nucleus has."""
    means = np.bincount(rings, values) / np.maximum(np.bincount(rings), 1)
    return np.asarray(values - means[rings])


def _correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) + 1e-9))

"""A drawn smear, for the demonstration and for tests. It is never evidence of accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from leukoscope.core.arrays import RGB, Array
from leukoscope.core.box import Box

RED_CELL_PX = 48

_GLASS = np.array([246, 236, 224], np.float32)
_SPRITE_PX = 128
_Y, _X = (
    np.mgrid[:_SPRITE_PX, :_SPRITE_PX].astype(np.float32) + 0.5 - _SPRITE_PX / 2
) / RED_CELL_PX
_ANGLE = np.arctan2(_Y, _X)


@dataclass(frozen=True)
class _Look:
    """Radius in red cells; colours as optical density in red, green and blue.

    Granules that are ``beaded`` can be told apart, as an eosinophil's can.
    """

    radius: float
    cytoplasm: tuple[float, float, float]
    nucleus: tuple[float, float, float]
    granules: tuple[float, float, float]
    granule_px: float
    lobes: int
    beaded: bool = False


_LOOKS = {
    "segmented_neutrophil": _Look(
        0.84, (0.14, 0.25, 0.1), (1.2, 1.8, 0.6), (0.04, 0.07, 0.03), 0.8, 4
    ),
    "lymphocyte": _Look(0.58, (0.45, 0.45, 0.1), (1.25, 1.9, 0.6), (0.02, 0.02, 0.01), 1.2, 1),
    "monocyte": _Look(1.05, (0.33, 0.37, 0.1), (0.72, 1.2, 0.38), (0.05, 0.06, 0.02), 1.5, 0),
    "eosinophil": _Look(
        0.92, (0.25, 0.95, 0.8), (1.05, 1.5, 0.5), (0.1, 0.34, 0.3), 1.8, 2, beaded=True
    ),
    "basophil": _Look(0.76, (0.85, 1.35, 0.45), (1.15, 1.7, 0.55), (0.5, 0.62, 0.26), 1.4, 2),
}
#: How many of each kind the demonstration draws.
DEMO_CELLS = dict(zip(_LOOKS, (62, 30, 9, 5, 2), strict=True))


@dataclass(frozen=True, eq=False)
class DrawnField:
    """A drawing, and the label and box of each white cell in it."""

    image: RGB
    labels: tuple[str, ...]
    boxes: tuple[Box, ...]


def draw_smear() -> list[DrawnField]:
    """Draw the demonstration: enough fields for a differential and for grading red cells."""
    labels = [label for label, count in DEMO_CELLS.items() for _ in range(count)]
    shuffled = np.random.default_rng(0).permutation(labels).tolist()
    return [draw_field(shuffled[index::14], seed=index) for index in range(14)]


def draw_field(
    labels: Sequence[str],
    *,
    seed: int = 0,
    width: int = 800,
    height: int = 600,
    centres: Sequence[tuple[float, float]] | None = None,
) -> DrawnField:
    """Draw white cells among red cells and platelets, at ``centres`` or spread at random."""
    rng = np.random.default_rng(seed)
    pad = _SPRITE_PX // 2
    density = np.zeros((height + 2 * pad, width + 2 * pad, 3), np.float32)
    taken = np.empty((0, 3))

    def stamp(sprite: Array, x: float, y: float, radius_px: float) -> None:
        nonlocal taken
        top, left = round(y) + pad - len(sprite) // 2, round(x) + pad - len(sprite) // 2
        below = density[top : top + len(sprite), left : left + len(sprite)]
        np.maximum(below, sprite, out=below)
        taken = np.vstack([taken, (x, y, radius_px)])

    def room(x: float, y: float) -> float:
        return float((np.hypot(taken[:, 0] - x, taken[:, 1] - y) - taken[:, 2]).min(initial=1e9))

    boxes = []
    for index, label in enumerate(labels):
        radius = _LOOKS[label].radius * rng.uniform(0.95, 1.05)
        spots = rng.uniform((pad, pad), (width - pad, height - pad), (12, 2)).tolist()
        x, y = centres[index] if centres else max(spots, key=lambda spot: room(*spot))
        r = radius * RED_CELL_PX
        stamp(_white_cell(_LOOKS[label], radius, rng), x, y, r)
        boxes.append(Box(max(0, x - r), max(0, y - r), min(width, x + r), min(height, y + r)))
    red_cells = [_red_cell(rng) for _ in range(16)]
    for x, y in rng.uniform((0, 0), (width, height), (width * height // 450, 2)):
        if (free := room(x, y)) > 0.47 * RED_CELL_PX:
            stamp(red_cells[rng.integers(16)], x, y, RED_CELL_PX / 2)
        elif free > 0.2 * RED_CELL_PX and rng.random() < 0.08:
            platelet = _blob(rng, rng.uniform(0.1, 0.17), wobble=0.1) * (1 + 0.3 * _grain(rng, 1))
            stamp(
                platelet[..., None] * np.array([0.5, 0.8, 0.25], np.float32),
                x,
                y,
                0.15 * RED_CELL_PX,
            )
    light = cv2.GaussianBlur(cv2.exp(-density[pad:-pad, pad:-pad]), (0, 0), 0.7) * _GLASS
    light += 1.2 * rng.standard_normal((height, width, 1), np.float32)
    return DrawnField(np.clip(light, 0, 255).astype(np.uint8), tuple(labels), tuple(boxes))


def _grain(rng: Generator, size_px: float) -> Array:
    noise = cv2.GaussianBlur(rng.standard_normal(_X.shape, np.float32), (0, 0), size_px)
    return np.asarray(noise / noise.std())


def _beads(rng: Generator, radius_px: float) -> Array:
    """Return round granules of one size, packed close, with pale gaps and some lying on others."""
    layers = np.zeros((2, *_X.shape), np.float32)
    spots = (
        np.mgrid[: _SPRITE_PX : 2.2 * radius_px, : _SPRITE_PX : 2.2 * radius_px].reshape(2, -1).T
    )
    for layer, share in zip(layers, (0.9, 0.45), strict=True):
        own = spots[rng.random(len(spots)) < share]
        for spot in (16 * rng.normal(own, 0.7 * radius_px)).astype(int).tolist():
            cv2.circle(layer, spot, round(16 * radius_px), rng.uniform(0.7, 1), -1, shift=4)
    beads = cv2.GaussianBlur(layers[0] + 0.6 * layers[1], (0, 0), 0.6)
    return np.asarray((beads - beads.mean()) / beads.std())


def _blob(rng: Generator, radius: float, x: float = 0, y: float = 0, wobble: float = 0.02) -> Array:
    """Return a soft-edged, slightly uneven disc; lengths are in red cells."""
    angle = np.arctan2(_Y - y, _X - x)
    uneven = sum(rng.normal(0, wobble) * np.cos(n * angle + rng.uniform(0, 6)) for n in (2, 3, 4))
    inside = radius * (1 + uneven) - np.hypot(_X - x, _Y - y)
    return np.asarray(np.clip(inside * RED_CELL_PX / 1.5 + 0.5, 0, 1), np.float32)


def _red_cell(rng: Generator) -> Array:
    x, y = rng.normal(0, 0.025, 2)
    pallor = rng.uniform(0.5, 0.85) * np.exp(-((np.hypot(_X - x, _Y - y) / 0.22) ** 3))
    depth = _blob(rng, rng.normal(0.5, 0.015)) * (1 - pallor) * (1 + 0.02 * _grain(rng, 2))
    sprite = (
        depth[32:-32, 32:-32, None]
        * np.array([0.2, 0.44, 0.29], np.float32)
        * rng.uniform(0.9, 1.1)
    )
    return np.asarray(sprite, np.float32)


def _white_cell(look: _Look, radius: float, rng: Generator) -> Array:
    nucleus = _nucleus(look.lobes, radius, rng)[..., None]
    granules = (_beads if look.beaded else _grain)(rng, look.granule_px)[..., None] * look.granules
    chromatin = (1 + 0.07 * _grain(rng, 2.5) + 0.05 * _grain(rng, 1))[..., None] * look.nucleus
    inside = (1 - nucleus) * (granules + look.cytoplasm) + nucleus * (chromatin + 0.5 * granules)
    return np.asarray(_blob(rng, radius)[..., None] * np.maximum(inside, 0.03), np.float32)


def _nucleus(lobes: int, radius: float, rng: Generator) -> Array:
    """Draw a round nucleus (one lobe), a kidney (none), or lobes strung along an arc."""
    start = rng.uniform(0, 2 * np.pi)
    x, y = radius * np.cos(start), radius * np.sin(start)
    if lobes == 1:
        return _blob(rng, 0.82 * radius, 0.1 * x, 0.1 * y)
    if lobes == 0:
        whole = _blob(rng, 0.68 * radius, -0.1 * x, -0.1 * y, wobble=0.05)
        kidney = whole * (1 - _blob(rng, 0.33 * radius, 0.42 * x, 0.42 * y, wobble=0.08))
        return np.asarray(np.clip(4 * cv2.GaussianBlur(kidney, (0, 0), 3) - 1.5, 0, 1))
    # Two lobes are plump ovals on a broad neck. More are small, on a thread.
    steps, size, neck = (
        ([0, 0.5, 2, 2.5], 0.33, 0.08) if lobes == 2 else (1.4 * np.arange(lobes), 0.235, 0.03)
    )
    arc = (_ANGLE - start) % (2 * np.pi) < steps[-1]
    nucleus = 0.9 * arc * (np.abs(np.hypot(_X, _Y) - 0.46 * radius) < neck)
    for angle in start + np.array(steps):
        x, y = 0.46 * radius * np.cos(angle), 0.46 * radius * np.sin(angle)
        nucleus = np.maximum(
            nucleus, _blob(rng, size * radius * rng.uniform(0.9, 1.15), x, y, 0.08)
        )
    return np.asarray(nucleus)

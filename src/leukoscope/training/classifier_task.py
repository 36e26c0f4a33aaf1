"""Examples for the classifier: labelled cells as another lab might have shown them."""

from collections import Counter
from collections.abc import Collection, Mapping

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from leukoscope.core.arrays import RGB, Array
from leukoscope.core.taxonomy import LABELS, LEUKOCYTE, RED_CELL, is_a
from leukoscope.imaging.light import GLASS
from leukoscope.methods.network.classifier import WINDOW_PX, window_side_px
from leukoscope.training.augment import (
    blend,
    dented,
    from_density,
    log_uniform,
    pick,
    placement,
    rephotograph,
    restain,
    restain_cytoplasm,
    warp,
)
from leukoscope.training.clutter import add_debris, not_a_smear
from leukoscope.training.composer import Composer, Lottery
from leukoscope.training.red_cells import odd_red_cell
from leukoscope.training.tiles import TILE_RED_CELL_PX

_ARTEFACT = "artefact"
_SMOOTHING = 0.04
#: Shares of the examples: with their own colours and optics; moved to other surroundings.
_CLEAN, _MOVED = 0.25, 0.5


def output_labels(present: Collection[str]) -> tuple[str, ...]:
    """Return the finest of the ``present`` labels, and ``artefact``, which is drawn."""
    typed = {*present, _ARTEFACT} - {LEUKOCYTE, RED_CELL}
    return tuple(
        label
        for label in LABELS
        if label in typed and not any(other != label and is_a(other, label) for other in typed)
    )


def label_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Return the cross-entropy of each row, where any of its ``allowed`` outputs is right.

    A coarse label allows all of its kinds, so it costs nothing to prefer one of them.
    """
    logs = logits.log_softmax(dim=1)
    return -torch.logsumexp(logs.masked_fill(~allowed, -torch.inf), dim=1)


class ClassifierTask:
    """A :class:`~leukoscope.training.loop.Task`.

    Parameters
    ----------
    weights
        Factors on how often cells are drawn, by ``lab``, ``label`` or ``lab/label``.
    """

    batch_size = 64

    def __init__(self, composer: Composer, weights: Mapping[str, float]) -> None:
        self._composer = composer
        facts = composer.tiles.facts
        self.labels = output_labels({tile.label for tile in facts})
        self._allowed = {
            label: np.array([is_a(output, label) for output in self.labels]) for label in LABELS
        }
        counts = Counter((tile.lab, tile.label) for tile in facts)
        # The floor keeps a handful of cells from being drawn until they are learnt by heart.
        floor = len(facts) / 150
        self._cells = Lottery(
            [
                max(counts[tile.lab, tile.label], floor) ** -0.5
                * (tile.label != LEUKOCYTE)
                * weights.get(tile.lab, 1)
                * weights.get(tile.label, 1)
                * weights.get(f"{tile.lab}/{tile.label}", 1)
                for tile in facts
            ]
        )

    def example(self, rng: Generator) -> tuple[RGB, Array]:
        """Draw a window, and which outputs would be right for it."""
        clean = rng.random() < _CLEAN
        if rng.random() < 0.035:
            label, (window, red_cell_px) = _ARTEFACT, self._artefact(rng)
        else:
            index = self._cells.draw(rng)
            label = self._composer.tiles.facts[index].label
            window, red_cell_px = self._cell(rng, index, clean=clean)
        if not clean:
            window = restain(window, rng)
            window = rephotograph(window, rng, red_cell_px=red_cell_px, blur=0.8)
        if rng.random() < 0.04:  # cut off by the edge of the image
            np.rot90(window, int(rng.integers(4)))[: int(rng.uniform(0.15, 0.42) * WINDOW_PX)] = (
                GLASS
            )
        return window, self._allowed[label]

    def _cell(self, rng: Generator, index: int, *, clean: bool) -> tuple[RGB, float]:
        tiles = self._composer.tiles
        tile = tiles.facts[index]
        cell_px = 2 * tile.radius
        if tile.label == "platelet" and rng.random() < 0.7:
            # The finder passes over platelets, so they mostly come with a guessed size.
            cell_px = TILE_RED_CELL_PX * rng.uniform(1, 1.6)
        side = window_side_px(cell_px, TILE_RED_CELL_PX) * np.exp(rng.normal(0, 0.13 / (1 + clean)))
        zoom = WINDOW_PX / side
        matrix = placement(rng, (tile.x, tile.y), tuple(rng.normal(WINDOW_PX / 2, 2, 2)), zoom)
        window = warp(tiles.images[index], matrix, WINDOW_PX, GLASS)
        red_cell_px = zoom * TILE_RED_CELL_PX
        if clean or tile.cell_certainty < 0.7:
            return window, red_cell_px
        mask = warp(tiles.masks[index] * 127, matrix, WINDOW_PX)
        nucleus = cv2.blur((mask > 190).astype(np.float32), (5, 5))
        window = restain_cytoplasm(window, nucleus, rng, 0.17)
        if rng.random() < _MOVED:
            # Other surroundings break the tie between a class and the lab that supplied it.
            surroundings = self._composer.compose if rng.random() < 0.1 else self._composer.lawn
            around = surroundings(rng, WINDOW_PX, red_cell_px * log_uniform(rng, 0.85, 1.15)).image
            cell = cv2.dilate((mask > 60).astype(np.float32), np.ones((4, 4), np.uint8))
            cell = cv2.blur(cell, (3, 3))
            if rng.random() < 0.3:
                cell = dented(cell, nucleus, around, red_cell_px * rng.uniform(0.08, 0.25))
            window = blend(restain(around, rng, 0.6), window, cell)
        return window, red_cell_px

    def _artefact(self, rng: Generator) -> tuple[RGB, float]:
        red_cell_px, kind = log_uniform(rng, 32, 56), rng.random()
        if kind < 0.15:
            return not_a_smear(rng, WINDOW_PX), red_cell_px
        window = self._composer.lawn(rng, WINDOW_PX, red_cell_px).image
        middle = WINDOW_PX / 2
        if kind < 0.45:
            window = add_debris(window, rng, middle, middle, red_cell_px)
        elif kind < 0.85 and (red_cells := self._composer.red_cells):
            # What the finder most often gets wrong: one dark red cell.
            sprite = odd_red_cell(pick(rng, pick(rng, red_cells)), rng)
            zoom = red_cell_px / TILE_RED_CELL_PX * rng.uniform(1, 1.25)
            matrix = placement(rng, (len(sprite) / 2,) * 2, (middle, middle), zoom, distortion=0.1)
            density = warp(sprite, matrix, WINDOW_PX)
            opacity = np.clip(2 * density[..., 1] / density[..., 1].max(), 0, 1)
            window = blend(window, from_density(density), opacity)
        return window, red_cell_px

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the mean label loss, smoothed because some labels are wrong."""
        spread = -logits.log_softmax(dim=1).mean()
        return (1 - _SMOOTHING) * label_loss(logits, targets).mean() + _SMOOTHING * spread

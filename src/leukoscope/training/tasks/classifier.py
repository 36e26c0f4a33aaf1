"""Examples for the classifier: labelled cells as another lab might have shown them."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from leukoscope.core.arrays import RGB, Array
from leukoscope.imaging.cutouts import CUTOUT_RED_CELL_PX
from leukoscope.imaging.light import GLASS
from leukoscope.models.window import WINDOW_PX, window_side_px
from leukoscope.training.augment.clutter import add_debris, not_a_smear
from leukoscope.training.augment.composer import Composer
from leukoscope.training.augment.optics import through_cheap_optics
from leukoscope.training.augment.red_cells import odd_red_cell
from leukoscope.training.augment.remodelling import restain_parts, shrunk
from leukoscope.training.augment.transforms import (
    add_glare,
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
from leukoscope.training.data.sampler import Sampler
from leukoscope.training.data.targets import ARTEFACT_SHARE, Targets

_SMOOTHING = 0.04
#: The weight of the large network's answer, where there is one, against that of the label.
_SOFT = 0.5
#: Shares of the examples: with their own colours and optics; moved to other surroundings.
_CLEAN, _MOVED = 0.2, 0.45
_REDYED = 0.3
#: The share of cells that are shrunk, and the least factor.
_SHRUNK, _SHRUNK_BLASTS = (0.25, 0.72), (0.55, 0.66)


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
    remodel
        Also change the cells themselves, which needs good outlines of them, and show them
        through cheap optics.
    size
        The side of a window.
    """

    def __init__(
        self,
        composer: Composer,
        targets: Targets,
        *,
        remodel: bool = False,
        size: int = WINDOW_PX,
        batch_size: int = 64,
    ) -> None:
        self._composer, self._targets, self._remodel = composer, targets, remodel
        self._size, self.batch_size = size, batch_size
        self._cells = Sampler(targets.odds)

    def example(self, rng: Generator) -> tuple[RGB, Array]:
        """Draw a window. Its target is the right outputs, its lab's leanings, a soft answer."""
        clean = rng.random() < _CLEAN
        redye = self._remodel and rng.random() < _REDYED
        leaning = soft = np.zeros(len(self._targets.labels))
        if rng.random() < ARTEFACT_SHARE and self._targets.artefact is not None:
            allowed, (window, red_cell_px) = self._targets.artefact, self._artefact(rng)
        else:
            index = self._cells.draw(rng)
            allowed = self._targets.allowed[index]
            leaning = leaning if self._targets.leanings is None else self._targets.leanings[index]
            soft = soft if self._targets.soft is None else self._targets.soft[index]
            window, red_cell_px = self._cell(rng, index, clean=clean, redye=redye)
        if not clean:
            window = restain(window, rng, 0.6 if redye else 0.85)
            if self._remodel:
                window = through_cheap_optics(window, rng, red_cell_px)
            window = rephotograph(window, rng, red_cell_px=red_cell_px, blur=0.8)
        if rng.random() < 0.04:  # cut off by the edge of the image
            np.rot90(window, int(rng.integers(4)))[: int(rng.uniform(0.15, 0.42) * self._size)] = (
                GLASS
            )
        return window, np.array([allowed, leaning, soft], np.float32)

    def _cell(self, rng: Generator, index: int, *, clean: bool, redye: bool) -> tuple[RGB, float]:
        crops = self._composer.crops
        crop = crops.facts[index]
        cell_px = 2 * crop.radius
        if crop.label == "platelet" and rng.random() < 0.7:
            # The finder passes over platelets, so they mostly come with a guessed size.
            cell_px = CUTOUT_RED_CELL_PX * rng.uniform(1, 1.6)
        outlined = not clean and crop.cell_certainty >= 0.7
        remodel = self._remodel and outlined and crop.label != "platelet"
        # The blasts at hand are large ones, but those of many leukaemias are small.
        often, least = _SHRUNK_BLASTS if crop.label == "blast" else _SHRUNK
        shrink = rng.uniform(least, 0.95) if remodel and rng.random() < often else 1.0
        side = window_side_px(cell_px * shrink**0.5, CUTOUT_RED_CELL_PX)
        zoom = self._size / (side * np.exp(rng.normal(0, 0.13 / (1 + clean))))
        middle = rng.normal(self._size / 2, 2, 2)
        stretch = 0.07 if remodel else 0.04
        matrix = placement(rng, (crop.x, crop.y), tuple(middle), zoom, distortion=stretch)
        window = warp(crops.cutouts[index].image, matrix, self._size, GLASS)
        red_cell_px = zoom * CUTOUT_RED_CELL_PX
        if not outlined:
            return window, red_cell_px
        mask = warp(crops.cutouts[index].regions * 127, matrix, self._size)
        if shrink < 1:
            window, mask = shrunk(window, mask, middle, crop.radius * zoom, shrink)
        nucleus = cv2.blur((mask > 190).astype(np.float32), (5, 5))
        cell = cv2.dilate((mask > 60).astype(np.float32), np.ones((4, 4), np.uint8))
        cell = cv2.blur(cell, (3, 3))
        if remodel:
            window = restain_parts(window, cell, nucleus, rng, shrink**-2, redye=redye)
        else:
            window = restain_cytoplasm(window, nucleus, rng, 0.17)
        if rng.random() < _MOVED:
            # Other surroundings break the tie between a class and the lab that supplied it.
            surroundings = self._composer.compose if rng.random() < 0.15 else self._composer.lawn
            around = surroundings(rng, self._size, red_cell_px * log_uniform(rng, 0.85, 1.15)).image
            if remodel and rng.random() < 0.2:  # a rapid stain leaves ghosts of the red cells
                strength = rng.uniform(0, 0.3)
                around = cv2.addWeighted(around, strength, around, 0, GLASS * (1 - strength))
            if rng.random() < 0.3:
                cell = dented(cell, nucleus, around, red_cell_px * rng.uniform(0.08, 0.25))
            window = blend(restain(around, rng, 0.6), window, cell)
        if remodel and rng.random() < 0.04:
            window = add_glare(window, rng, 0.6 * red_cell_px)
        return window, red_cell_px

    def _artefact(self, rng: Generator) -> tuple[RGB, float]:
        red_cell_px, kind = self._size * log_uniform(rng, 0.33, 0.58), rng.random()
        if kind < 0.15:
            return not_a_smear(rng, self._size), red_cell_px
        window = self._composer.lawn(rng, self._size, red_cell_px).image
        middle = self._size / 2
        if kind < 0.45:
            window = add_debris(window, rng, middle, middle, red_cell_px)
        elif kind < 0.85 and (red_cells := self._composer.red_cells):
            # What the finder most often gets wrong: one dark red cell.
            sprite = odd_red_cell(pick(rng, pick(rng, red_cells)), rng)
            zoom = red_cell_px / CUTOUT_RED_CELL_PX * rng.uniform(1, 1.25)
            matrix = placement(rng, (len(sprite) / 2,) * 2, (middle, middle), zoom, distortion=0.1)
            density = warp(sprite, matrix, self._size)
            opacity = np.clip(2 * density[..., 1] / density[..., 1].max(), 0, 1)
            window = blend(window, from_density(density), opacity)
        return window, red_cell_px

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the mean loss. Labels are smoothed, because some are wrong."""
        allowed, logits, soft = targets[:, 0] > 0, logits + targets[:, 1], targets[:, 2]
        logs = logits.log_softmax(dim=1)
        hard = (1 - _SMOOTHING) * label_loss(logits, allowed) - _SMOOTHING * logs.mean(dim=1)
        # An example with no soft answer has a row of zeros, and so only its label.
        return ((1 - _SOFT * soft.sum(dim=1)) * hard - _SOFT * (soft * logs).sum(dim=1)).mean()

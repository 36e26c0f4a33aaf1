"""Running a model over labelled data, exactly as ``count`` and ``classify`` would."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np

from leukoscope.core.cells import Cell
from leukoscope.core.errors import ImageError, LabelError, UsageError
from leukoscope.core.taxonomy import LEUKOCYTE, RED_CELL, is_nucleated
from leukoscope.evaluation.matching import dice, match_boxes
from leukoscope.evaluation.scores import MISSED, FindingScores, LabelScores
from leukoscope.imaging.shapes import fill
from leukoscope.io.images import read_mask
from leukoscope.io.inputs import Source, printable
from leukoscope.io.labelled import LabelledImage
from leukoscope.methods.model import Model
from leukoscope.pipeline.field import count_field
from leukoscope.pipeline.parallel import Progress, in_parallel
from leukoscope.pipeline.single import classify_image


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on labelled data. A score that the labels cannot give is None.

    Attributes
    ----------
    cell_dice, nucleus_dice
        The mean over images that have such a mask, of all found cells against the whole mask.
    by_lab
        ``labels`` for each lab, where the data names more than one.
    failures
        The cause for each image that could not be read. Its cells count as missed.
    """

    model: str
    split: str
    images: int
    finding: FindingScores | None
    labels: LabelScores | None
    cell_dice: float | None
    nucleus_dice: float | None
    by_lab: dict[str, LabelScores]
    failures: dict[str, str]


@dataclass(frozen=True)
class _Outcome:
    pairs: Sequence[tuple[str, str]]
    error: str | None
    finding: tuple[int, int, int] | None = None
    dice: tuple[float | None, float | None] = (None, None)


def select(
    images: Sequence[LabelledImage], *, split: str | None, lab: str | None
) -> tuple[list[LabelledImage], str]:
    """Keep one lab and one split: by default ``test`` where there is one, or else all images."""
    if lab is not None:
        labs = sorted({image.lab for image in images if image.lab})
        images = [image for image in images if (image.lab or "").casefold() == lab.casefold()]
        if not images:
            raise UsageError(f"No image is from lab {lab!r}. Labs: {', '.join(labs) or 'none'}.")
    splits = sorted({image.split for image in images if image.split})
    split = split.casefold() if split else "test" if "test" in splits else "all"
    if split not in (*splits, "all"):
        raise UsageError(f"No image is in split {split!r}. Choose: {', '.join([*splits, 'all'])}.")
    return [image for image in images if split in (image.split, "all")], split


def evaluate_images(
    images: Sequence[LabelledImage],
    model: Model,
    *,
    split: str,
    pixel_size_um: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score ``model`` on all of ``images``; ``split`` is only recorded."""
    score = partial(_score_image, model=model, pixel_size_um=pixel_size_um)
    outcomes = list(in_parallel(score, images, workers=workers, progress=progress))
    by_lab: dict[str | None, list[tuple[str, str]]] = {}
    for image, outcome in zip(images, outcomes, strict=True):
        by_lab.setdefault(image.lab, []).extend(outcome.pairs)
    pairs = [pair for outcome in outcomes for pair in outcome.pairs]
    finding = None
    if counts := [outcome.finding for outcome in outcomes if outcome.finding]:
        matched, extra, missed = map(sum, zip(*counts, strict=True))
        finding = FindingScores.of(matched=matched, extra=extra, missed=missed)
    cell_dice, nucleus_dice = (
        [value for outcome in outcomes if (value := outcome.dice[part]) is not None]
        for part in (0, 1)
    )
    return Evaluation(
        model=model.manifest.name,
        split=split,
        images=len(images),
        finding=finding,
        labels=LabelScores.of(pairs) if pairs else None,
        cell_dice=fmean(cell_dice) if cell_dice else None,
        nucleus_dice=fmean(nucleus_dice) if nucleus_dice else None,
        by_lab={
            lab: LabelScores.of(own)
            for lab, own in by_lab.items()
            if lab and own and len(by_lab) > 1
        },
        failures={
            printable(image.path): outcome.error
            for image, outcome in zip(images, outcomes, strict=True)
            if outcome.error
        },
    )


def _score_image(image: LabelledImage, model: Model, pixel_size_um: float | None) -> _Outcome:
    source = Source("", image.path.name, image.path)
    if image.label is not None:
        answer = classify_image(source, model, pixel_size_um=pixel_size_um)
        typed = image.label not in (LEUKOCYTE, RED_CELL)
        return _Outcome([(image.label, answer.label or MISSED)] if typed else [], answer.error)
    result = count_field(source, model, pixel_size_um=pixel_size_um)
    truth = [annotation for annotation in image.annotations if is_nucleated(annotation.label)]
    # What the classifier calls a platelet or an artefact is not counted, so it is not found.
    found = [cell for cell in result.cells if is_nucleated(cell.label)]
    matches = match_boxes([annotation.box for annotation in truth], [cell.box for cell in found])
    pairs = [
        (annotation.label, found[matches[index]].label if index in matches else MISSED)
        for index, annotation in enumerate(truth)
        if annotation.label != LEUKOCYTE
    ]
    finding = len(matches), len(found) - len(matches), len(truth) - len(matches)
    return _Outcome(
        pairs, result.error, finding, _dice(image, found, (result.height, result.width))
    )


def _dice(
    image: LabelledImage, found: Sequence[Cell], shape: tuple[int | None, int | None]
) -> tuple[float | None, float | None]:
    if image.mask is None:
        return None, None
    try:
        mask = read_mask(image.mask)
    except ImageError as error:
        raise LabelError(f"{image.mask}: {error}.") from error
    if None not in shape and mask.shape != shape:
        raise LabelError(f"{image.mask}: the mask is not the size of its image.")
    cells, nuclei = np.zeros_like(mask), np.zeros_like(mask)
    for cell in found:
        cells |= fill([cell.outline.cell], *mask.shape)
        nuclei |= fill(cell.outline.nucleus, *mask.shape)
    # A mask of two levels marks cells alone, whichever grey it uses for them.
    has_nucleus = (mask > 191).any() and ((mask > 0) & (mask <= 191)).any()
    return dice(mask > 0, cells), dice(mask > 191, nuclei) if has_nucleus else None

"""Running a model over labelled data, exactly as ``count`` and ``classify`` would."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np

from leukoscope.core.cells import Cell
from leukoscope.core.errors import UsageError
from leukoscope.core.taxonomy import LEUKOCYTE, RED_CELL, is_nucleated
from leukoscope.evaluation.bootstrap import grouped_intervals
from leukoscope.evaluation.folds import group_numbers
from leukoscope.evaluation.matching import dice, match_boxes
from leukoscope.evaluation.scores import MISSED, FindingScores, LabelScores
from leukoscope.imaging.cutouts import marks_nuclei, nuclei_of
from leukoscope.imaging.shapes import fill
from leukoscope.io.inputs import Source, printable
from leukoscope.io.labelled import LabelledImage
from leukoscope.methods.model import Model
from leukoscope.pipeline.field import count_field
from leukoscope.pipeline.parallel import Progress, in_parallel
from leukoscope.pipeline.single import classify_image


@dataclass(frozen=True)
class CrossValidation:
    """How an evaluation was cross-validated.

    Attributes
    ----------
    start
        The model whose classifier each fold's began from; None if each began afresh.
    groups
        The number of slides, patients or lone images, none of which was split.
    folds
        The scores of each fold, where it has typed cells.
    """

    scheme: str
    method: str
    preset: str | None
    start: str | None
    groups: int
    folds: dict[str, LabelScores | None]


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on labelled data. A score that the labels cannot give is None.

    Attributes
    ----------
    cell_dice, nucleus_dice
        The mean over images that have such a mask, of all found cells against the whole mask.
    by_lab
        ``labels`` for each lab, where the data names more than one.
    intervals
        95% intervals for the accuracies in ``labels``, from resampling slides or patients.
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
    intervals: dict[str, tuple[float, float]]
    failures: dict[str, str]
    cross_validation: CrossValidation | None = None


@dataclass(frozen=True)
class Outcome:
    """How one image fared: pairs of a true label and an answer, and matched, extra and missed."""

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
    outcomes = score_images(
        images, model, pixel_size_um=pixel_size_um, workers=workers, progress=progress
    )
    return summarise(images, outcomes, model.manifest.name, split)


def score_images(
    images: Sequence[LabelledImage],
    model: Model,
    *,
    pixel_size_um: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Run ``model`` on each image and compare it with the labels."""
    score = partial(_score_image, model=model, pixel_size_um=pixel_size_um)
    return list(in_parallel(score, images, workers=workers, progress=progress))


def scores_of(outcomes: Sequence[Outcome]) -> LabelScores | None:
    """Score the typed cells of some images, if they have any."""
    pairs = [pair for outcome in outcomes for pair in outcome.pairs]
    return LabelScores.of(pairs) if pairs else None


def summarise(
    images: Sequence[LabelledImage], outcomes: Sequence[Outcome], model: str, split: str
) -> Evaluation:
    """Add up the outcomes of ``images``."""
    by_lab: dict[str | None, list[tuple[str, str]]] = {}
    by_group: dict[int, list[tuple[str, str]]] = {}
    for image, group, outcome in zip(images, group_numbers(images), outcomes, strict=True):
        by_lab.setdefault(image.lab, []).extend(outcome.pairs)
        by_group.setdefault(group, []).extend(outcome.pairs)
    finding = None
    if counts := [outcome.finding for outcome in outcomes if outcome.finding]:
        matched, extra, missed = map(sum, zip(*counts, strict=True))
        finding = FindingScores.of(matched=matched, extra=extra, missed=missed)
    cell_dice, nucleus_dice = (
        [value for outcome in outcomes if (value := outcome.dice[part]) is not None]
        for part in (0, 1)
    )
    return Evaluation(
        model=model,
        split=split,
        images=len(images),
        finding=finding,
        labels=scores_of(outcomes),
        cell_dice=fmean(cell_dice) if cell_dice else None,
        nucleus_dice=fmean(nucleus_dice) if nucleus_dice else None,
        by_lab={
            lab: LabelScores.of(own)
            for lab, own in by_lab.items()
            if lab and own and len(by_lab) > 1
        },
        intervals=grouped_intervals(by_group.values()),
        failures={
            printable(image.path): outcome.error
            for image, outcome in zip(images, outcomes, strict=True)
            if outcome.error
        },
    )


def _score_image(image: LabelledImage, model: Model, pixel_size_um: float | None) -> Outcome:
    source = Source("", image.path.name, image.path)
    if image.label is not None:
        answer = classify_image(source, model, pixel_size_um=pixel_size_um)
        typed = image.label not in (LEUKOCYTE, RED_CELL)
        return Outcome([(image.label, answer.label or MISSED)] if typed else [], answer.error)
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
    return Outcome(pairs, result.error, finding, _dice(image, found))


def _dice(image: LabelledImage, found: Sequence[Cell]) -> tuple[float | None, float | None]:
    if (mask := image.label_image()) is None:
        return None, None
    cells, nuclei = np.zeros_like(mask), np.zeros_like(mask)
    for cell in found:
        cells |= fill([cell.outline.cell], *mask.shape)
        nuclei |= fill(cell.outline.nucleus, *mask.shape)
    return dice(mask > 0, cells), dice(nuclei_of(mask), nuclei) if marks_nuclei(mask) else None

"""Scoring a model."""

import os
from pathlib import Path

from leukoscope.evaluation.evaluate import Evaluation, evaluate_images, select
from leukoscope.io.labelled import read_labelled
from leukoscope.methods.model import ModelSource, load_model
from leukoscope.pipeline.field import check_pixel_size
from leukoscope.pipeline.parallel import Progress


def evaluate(
    data: str | os.PathLike[str],
    *,
    model: ModelSource = "default",
    split: str | None = None,
    lab: str | None = None,
    pixel_size_um: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a model against labels.

    Parameters
    ----------
    data
        Folders by class, a CSV file, or COCO, Pascal VOC or YOLO annotations.
    split
        ``train``, ``val``, ``test`` or ``all``. By default ``test`` where there is one, else all.
    lab
        Score only the rows of a CSV file with this ``lab``.

    The other parameters are those of :func:`leukoscope.count`.
    """
    check_pixel_size(pixel_size_um)
    images, split = select(read_labelled(Path(data)), split=split, lab=lab)
    return evaluate_images(
        images,
        load_model(model),
        split=split,
        pixel_size_um=pixel_size_um,
        workers=workers,
        progress=progress,
    )

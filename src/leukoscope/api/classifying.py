"""Classifying images of single cells."""

from functools import partial

from leukoscope.io.inputs import Inputs, list_sources
from leukoscope.methods.model import ModelSource, load_model
from leukoscope.pipeline.parallel import Progress, in_parallel
from leukoscope.pipeline.scale import check_pixel_size
from leukoscope.pipeline.single import Classifications, classify_image


def classify(
    inputs: Inputs,
    *,
    model: ModelSource = "default",
    pixel_size_um: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Classifications:
    """Label images of one cell each, at any size.

    The parameters are those of :func:`leukoscope.count`.

    Returns
    -------
    Classifications
        One for each image, in order. An image that cannot be read has an ``error``.
    """
    return classify_inputs(inputs, model, pixel_size_um, workers, progress, reasons=True)


def classify_inputs(
    inputs: Inputs,
    model: ModelSource,
    pixel_size_um: float | None,
    workers: int | None,
    progress: Progress | None,
    *,
    reasons: bool,
) -> Classifications:
    """Do the work of :func:`classify`, with or without the ``reasons`` for review."""
    check_pixel_size(pixel_size_um)
    sources = list_sources(inputs)
    answer = partial(
        classify_image, model=load_model(model), pixel_size_um=pixel_size_um, reasons=reasons
    )
    return Classifications(in_parallel(answer, sources, workers=workers, progress=progress))

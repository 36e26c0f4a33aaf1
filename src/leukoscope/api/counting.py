"""Counting a smear."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image

from leukoscope.core.records import Provenance
from leukoscope.core.result import Result
from leukoscope.core.version import VERSION
from leukoscope.imaging.drawn import draw_smear
from leukoscope.io.inputs import Inputs, Source, list_sources
from leukoscope.methods.model import Model, ModelSource, load_model
from leukoscope.pipeline import repeats
from leukoscope.pipeline.batch import count_fields
from leukoscope.pipeline.field import check_pixel_size
from leukoscope.pipeline.parallel import Progress
from leukoscope.runs.folder import FILES, claim_folder, write_run

_DRAWN = "drawn-smear"


def count(
    inputs: Inputs,
    *,
    out: str | os.PathLike[str] | None = None,
    model: ModelSource = "default",
    pixel_size_um: float | None = None,
    join_repeats: bool = True,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Find, outline, classify and count the white cells in images of a smear.

    Parameters
    ----------
    inputs
        Files, folders, ``uint8`` RGB arrays or PIL images: one, or an iterable. The images in
        each folder are one sample.
    out
        The run folder to write. By default nothing is written.
    model
        A shipped model's name, a model folder, or a loaded model.
    pixel_size_um
        The width of a pixel on the slide. By default it is measured in each image.
    join_repeats
        Count a cell once, though several images of its sample show it.
    overwrite
        Replace a run that is already in ``out``.
    workers
        Threads. By default, one for each core.
    progress
        Called after each image with the number done and the number in all.

    Returns
    -------
    Result
        An image that cannot be read raises nothing: it is in ``Result.failures``.
    """
    check_pixel_size(pixel_size_um)
    sources, loaded = list_sources(inputs), load_model(model)
    if out is not None:
        claim_folder(Path(out), overwrite=overwrite)
    images = count_fields(
        sources, loaded, pixel_size_um=pixel_size_um, workers=workers, progress=progress
    )
    counted = repeats.join_repeats(list(images)) if join_repeats else images
    result = Result(tuple(counted), _provenance(loaded, pixel_size_um=pixel_size_um))
    return result if out is None else write_run(Path(out), result, overwrite=overwrite)


def demo(
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Count a drawn smear, which needs no data and is no evidence of accuracy.

    The parameters are those of :func:`count`. ``out`` also gets the drawings, in ``drawn-smear``.
    """
    model = load_model()
    if out is not None:
        claim_folder(Path(out), overwrite=overwrite, names=(*FILES, _DRAWN))
    sources = _drawings(None if out is None else Path(out, _DRAWN))
    images = count_fields(sources, model, progress=progress)
    result = Result(tuple(images), _provenance(model, drawn=True))
    return result if out is None else write_run(Path(out), result, overwrite=overwrite)


def _drawings(folder: Path | None) -> Sequence[Source]:
    images = {f"field-{n:02}.png": field.image for n, field in enumerate(draw_smear(), 1)}
    if folder is None:
        return [Source(_DRAWN, f"{_DRAWN}/{name}", image) for name, image in images.items()]
    folder.mkdir(exist_ok=True)
    for name, image in images.items():
        Image.fromarray(image).save(folder / name, compress_level=1)
    return list_sources(folder / name for name in images)


def _provenance(
    model: Model, *, pixel_size_um: float | None = None, drawn: bool = False
) -> Provenance:
    return Provenance(
        leukoscope_version=VERSION,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        model_name=model.manifest.name,
        model_sha256=model.manifest.digest,
        labels=model.classifier.labels,
        pixel_size_um=pixel_size_um,
        drawn=drawn,
    )

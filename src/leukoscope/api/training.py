"""Training a model."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from leukoscope.core.errors import UsageError
from leukoscope.methods.model import CARD, MANIFEST, PARTS, Model, ModelSource, load_model
from leukoscope.pipeline.field import check_pixel_size
from leukoscope.runs.folder import claim_folder
from leukoscope.training.recipe import Recipe, read_recipe


def train(
    data: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    method: str = "network",
    start: ModelSource = "default",
    recipe: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    seed: int = 0,
    pixel_size_um: float | None = None,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
) -> Model:
    """Train a model on labelled data. This needs the ``train`` extra.

    After an interruption, the same call goes on from the last checkpoint.

    Parameters
    ----------
    data
        Labelled data, as for :func:`leukoscope.evaluate`, or the folder in which a recipe's
        paths start. The ``val`` and ``test`` splits are never trained on.
    out
        The model folder to write.
    start
        The model whose weights training starts from, unless the recipe says ``from_scratch``.
    recipe
        A TOML file that lists several sources and the settings for each network.
    steps
        Batches for each network that is trained. By default it follows the amount of data.
    pixel_size_um
        The width of a pixel on the slide. By default ``start`` measures it in each image.
    progress
        Called with the name of the stage, the number done and the number in all.
    """
    if method != "network":
        raise UsageError(f"Unknown method {method!r}. The methods are: network.")
    if (steps is not None and steps < 1) or seed < 0:
        raise UsageError("The number of steps must be at least 1, and the seed at least 0.")
    check_pixel_size(pixel_size_um)
    if not all(map(find_spec, ("torch", "timm", "onnx"))):
        raise UsageError("Training needs PyTorch. In the source folder: pip install '.[train]'")
    from leukoscope.training.corpus import read_corpus
    from leukoscope.training.network import train_network

    settings = Recipe() if recipe is None else read_recipe(Path(recipe))
    corpus = read_corpus(Path(data), settings, pixel_size_um=pixel_size_um)
    first = None if settings.from_scratch else load_model(start)
    planned = settings.steps or corpus.usual_steps()
    settings = replace(settings, steps={part: steps or usual for part, usual in planned.items()})
    corpus = replace(corpus, recipe=settings)
    names = (MANIFEST, CARD, *(f"{part}.onnx" for part in PARTS))
    claim_folder(Path(out), overwrite=overwrite, names=names)
    return train_network(
        corpus, Path(out), start=first, seed=seed, progress=progress or (lambda *_: None)
    )

"""``leukoscope train``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from leukoscope.cli import options
from leukoscope.cli.terminal import print_json, say, working


def train(
    data: options.Data,
    out: Annotated[Path, Option(help="The model folder to write.")],
    method: Annotated[str, Option(help="The kind of model.")] = "network",
    start: Annotated[str, Option(help="The model whose weights to start from.")] = "default",
    recipe: Annotated[Path | None, Option(help="A TOML file of sources and settings.")] = None,
    steps: Annotated[
        int | None, Option(help="Batches for each network. By default it follows the data.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed and data give the same model.")] = 0,
    pixel_size: options.PixelSize = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled data. Run it again to go on after an interruption."""
    from leukoscope.api import training
    from leukoscope.methods.model import CARD

    with working() as progress:
        model = training.train(
            data,
            out=out,
            method=method,
            start=start,
            recipe=recipe,
            steps=steps,
            seed=seed,
            pixel_size_um=pixel_size,
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        print_json({"folder": str(out), **asdict(model.manifest)})
    else:
        say(f"Labels: {', '.join(model.classifier.labels)}")
        say(f"Card: {out / CARD}")
        say(f"Use it with: --model {out}")

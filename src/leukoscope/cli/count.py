"""``leukoscope count``."""

from functools import partial
from typing import Annotated

from typer import Option

from leukoscope.cli import options
from leukoscope.cli.terminal import working


def count(
    inputs: options.Images,
    out: options.RunFolder = None,
    model: options.Model = "default",
    pixel_size: options.PixelSize = None,
    join_repeats: Annotated[
        bool, Option(help="Count a cell once, though several images show it.")
    ] = True,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Count the white cells in images of a smear. Each folder is one sample."""
    from leukoscope.api import counting
    from leukoscope.cli.run_summary import show_run
    from leukoscope.runs.folder import unused_folder

    with working() as progress:
        result = counting.count(
            inputs,
            out=out or unused_folder("leukoscope-run"),
            model=model,
            pixel_size_um=pixel_size,
            join_repeats=join_repeats,
            overwrite=overwrite,
            workers=workers,
            progress=partial(progress, "counting"),
        )
    show_run(result, as_json=as_json)

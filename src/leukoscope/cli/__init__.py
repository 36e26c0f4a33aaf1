"""The command line: the only package that talks to people."""

from typing import Annotated

import typer

from leukoscope.cli import adapt, classify, count, demo, evaluate, train
from leukoscope.core.version import VERSION

app = typer.Typer(
    name="leukoscope", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
_COMMANDS = count.count, demo.demo, classify.classify, adapt.adapt, evaluate.evaluate, train.train
for command in _COMMANDS:
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"leukoscope {VERSION}")
        raise typer.Exit


@app.callback()
def _leukoscope(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """White-cell differential counts from microscope images of a blood smear.

    For research and teaching, not diagnosis.
    """

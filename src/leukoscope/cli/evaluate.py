"""``leukoscope evaluate``."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

from rich import box
from rich.console import Console
from rich.table import Column, Table
from typer import Option

from leukoscope.cli import options
from leukoscope.cli.terminal import exit_on_failures, print_json, say, working
from leukoscope.core.taxonomy import LABELS

if TYPE_CHECKING:
    from leukoscope.evaluation.evaluate import Evaluation
    from leukoscope.evaluation.scores import LabelScores


def evaluate(
    data: options.Data,
    model: options.Model = "default",
    split: Annotated[
        str | None, Option(help="train, val, test or all. By default test, if the data has it.")
    ] = None,
    lab: Annotated[str | None, Option(help="Score only this lab of a CSV file.")] = None,
    pixel_size: options.PixelSize = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Score a model against labelled cells or fields."""
    from leukoscope.api import evaluating

    with working() as progress:
        scores = evaluating.evaluate(
            data,
            model=model,
            split=split,
            lab=lab,
            pixel_size_um=pixel_size,
            workers=workers,
            progress=partial(progress, "evaluating"),
        )
    if as_json:
        print_json(asdict(scores))
    else:
        _show(scores)
    exit_on_failures(scores.failures)


def _show(scores: "Evaluation") -> None:
    say(f"Model {scores.model} on {scores.images:,} images (split: {scores.split})", "bold")
    if found := scores.finding:
        say(
            f"Finding, at IoU 0.5: F1 {found.f1:.1%}, precision {found.precision:.1%}, recall "
            f"{found.recall:.1%} ({found.matched} matched, {found.extra} extra, "
            f"{found.missed} missed)"
        )
    for part, dice in (("cell", scores.cell_dice), ("nucleus", scores.nucleus_dice)):
        if dice is not None:
            say(f"Dice, {part}: {dice:.3f}")
    if scores.labels:
        say(f"Types: {_summary(scores.labels)}")
        for lab, own in scores.by_lab.items():
            say(f"  {lab}: {_summary(own)}")
        Console().print(_recalls(scores.labels))


def _summary(scores: "LabelScores") -> str:
    (low, high), five = scores.accuracy_interval, scores.five_class_balanced_accuracy
    return (
        f"accuracy {scores.accuracy:.1%} ({low:.1%} to {high:.1%}) on {scores.cells:,} cells, "
        f"{len(scores.recall)} classes"
        + ("" if five is None else f"; five-class balanced accuracy {five:.1%}")
    )


def _recalls(scores: "LabelScores") -> Table:
    numbers = (Column(name, justify="right") for name in ("Cells", "Recall"))
    table = Table("True type", *numbers, "Wrong answers", box=box.SIMPLE_HEAD)
    for truth, row in scores.confusion.items():
        wrong = sorted(row.keys() - {truth}, key=lambda said: (-row[said], said))
        table.add_row(
            LABELS[truth].title,
            str(sum(row.values())),
            f"{scores.recall[truth]:.1%}",
            ", ".join(f"{said.replace('_', ' ')} {row[said]}" for said in wrong),
        )
    return table

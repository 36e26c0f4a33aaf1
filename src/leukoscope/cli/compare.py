"""``leukoscope compare``."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from typer import Argument, Option

from leukoscope.cli import options
from leukoscope.cli.terminal import exit_on_failures, plain, print_json, say, table_of, working
from leukoscope.core.taxonomy import title_of
from leukoscope.core.words import counted

if TYPE_CHECKING:
    from leukoscope.evaluation.marking import MarkedQuiz
    from leukoscope.evaluation.methods import Estimate
    from leukoscope.evaluation.reviewers import Confusion
    from leukoscope.evaluation.validation import Stage

_LINES = 10


def compare(
    folder: options.Run,
    manual: Annotated[
        list[Path] | None,
        Argument(
            metavar="[MANUAL]",
            help="A CSV file of manual differentials; or a quiz's result files, or their folder.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page. By default in the run folder.")
    ] = None,
    cells: Annotated[
        int | None,
        Option(help="The cells in each manual count, if the file does not say. By default 100."),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Compare a run with manual differentials, its reviewers, or a class's answers."""
    from leukoscope.api import comparing

    with working():
        done = comparing.compare(folder, manual, out=out, cells=cells, overwrite=overwrite)
    if as_json:
        print_json({k: v for k, v in asdict(done).items() if v} | {"page": str(done.page)})
    else:
        if done.manual and done.manual.before_review == done.manual.after_review:
            _print_stage("Before and after review", done.manual.after_review)
        elif done.manual:
            _print_stage("Before review", done.manual.before_review)
            _print_stage("After review", done.manual.after_review)
        if done.reviewers:
            _print_confusion(done.reviewers)
        for marked in done.students.quizzes if done.students else ():
            _print_class(marked)
        for notice in done.notices:
            say(notice, "yellow")
        say(f"Page: {done.page}")
    exit_on_failures(done.students.refused if done.students else {})


def _print_table(heads: list[str], rows: list[list[object]]) -> None:
    table = table_of(*heads)
    table.pad_edge, table.collapse_padding, table.columns[0].overflow = False, True, "fold"
    for row in rows:
        table.add_row(*map(plain, row))
    Console().print(table)


def _percent(share: "Estimate | None") -> str:
    return f"{share.value:.0f}% ({share.low:.0f} to {share.high:.0f})" if share else "unknown"


def _print_stage(title: str, stage: "Stage") -> None:
    say(f"{title}: {counted(stage.samples, 'sample')}", "bold")
    (_print_shares if stage.samples == 1 else _print_statistics)(stage)
    say("")


def _print_shares(stage: "Stage") -> None:
    rows: list[list[object]] = [
        [title_of(name), f"{p.manual:.1f}", f"{p.counted:.1f}", "yes" if p.within else "no"]
        for name, own in stage.types.items()
        for p in own.pairs
    ]
    _print_table(["Type", "Manual, %", "Leukoscope, %", "Within chance"], rows)


def _print_statistics(stage: "Stage") -> None:
    from leukoscope.evaluation.screening import KINDS

    rows: list[list[object]] = []
    for name, own in stage.types.items():
        limits = (f"{end.value:+z.1f}" for end in (own.lower_limit, own.upper_limit) if end)
        rows.append(
            [
                title_of(name) + " *" * bool(own.slope and own.remark),
                f"{own.slope.value:.2f}" if own.slope else "",
                f"{own.intercept.value:+z.1f}" if own.intercept else "",
                f"{own.bias.value:+z.1f}" if own.bias else "",
                " to ".join(limits),
                f"{own.within}/{own.samples}",
            ]
        )
    _print_table(["Type", "Slope", "Intercept", "Bias", "95% limits", "Within\nbinomial"], rows)
    if any(own.slope and own.remark for own in stage.types.values()):
        say("* Its slope and intercept mean little. The page says why.", "dim")
    for kind, words in KINDS.items():
        if own_films := stage.abnormal.get(kind):
            found, cleared = _percent(own_films.sensitivity), _percent(own_films.specificity)
            say(f"{words}: sensitivity {found}, specificity {cleared}")


def _print_confusion(confusion: "Confusion") -> None:
    cells, samples = counted(confusion.cells, "cell"), counted(confusion.samples, "sample")
    say(f"The model against the reviewers: {cells} of {samples}", "bold")
    say(f"Answers that stood: {_percent(confusion.agreement)}")
    rows: list[list[object]] = []
    for truth, said in confusion.table.items():
        other = max(said.keys() - {truth}, key=lambda name: (said[name], name), default=None)
        most = f"{title_of(other)}: {said[other]:,}" if other else ""
        rows.append([title_of(truth), f"{sum(said.values()):,}", f"{said.get(truth, 0):,}", most])
    _print_table(["Reviewer's label", "Cells", "Model agreed", "Else most often"], rows)


def _print_class(marked: "MarkedQuiz") -> None:
    say(f"Quiz of {marked.sample}: the class's mean is {marked.mean_percent:g}%", "bold")
    rows: list[list[object]] = [
        [s.student + " (again)" * s.repeat, f"{s.right}/{s.cells}", f"{s.percent:g}%", s.right_type]
        for s in marked.students
    ]
    _print_table(["Student", "Right", "Score", "Right type"], rows)
    rows = [
        [
            f"{title_of(c.label)}, cell {c.number}",
            f"{c.missed}/{c.students}",
            title_of(next(iter(c.answers))),
        ]
        for c in marked.missed[:_LINES]
    ]
    if rows:
        _print_table(["Most often missed", "Students", "Most often called"], rows)

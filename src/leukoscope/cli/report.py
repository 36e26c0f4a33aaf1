"""``leukoscope report``."""

from leukoscope.cli import options
from leukoscope.cli.terminal import print_json, say, working


def report(
    folder: options.Run,
    ranges: options.Ranges = None,
    wbc: options.WhiteCellCounts = None,
    as_json: options.Json = False,
) -> None:
    """Write a run's report again, with your reference ranges or a white-cell count."""
    from leukoscope.api import reporting

    with working():
        path = reporting.report(folder, ranges=ranges, wbc=options.white_cell_counts(wbc))
    if as_json:
        print_json({"report": str(path)})
    else:
        say(f"Report: {path}")

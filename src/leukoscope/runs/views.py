"""The tables and the report of a run folder, which are written from its store."""

import hashlib
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from leukoscope.core.files import scratch_folder, unused, writing
from leukoscope.core.records import Pictures
from leukoscope.interpret.sample import FINDINGS, Sample
from leukoscope.outputs.report import OverviewLine, render_overview, render_report
from leukoscope.outputs.result import Result
from leukoscope.outputs.samples import Samples
from leukoscope.outputs.tables import to_csv
from leukoscope.runs.reports import REPORTS, Reports, is_report
from leukoscope.store.store import Store

CELLS, SAMPLES, REPORT = "cells.csv", "samples.csv", "report.html"
VIEWS = (CELLS, SAMPLES, *(f"{name}.csv" for name in FINDINGS), REPORT)
#: The stem under which a ``cells.csv`` that someone has edited is kept.
EDITED_CELLS = "cells-earlier"


def view_path(folder: Path, name: str) -> Path | None:
    """Return the table or the report that has this name in a run folder, if there is one."""
    parent, _, file = name.partition("/")
    if name in VIEWS:
        return folder / name if (folder / name).is_file() else None
    path = folder / REPORTS / file
    return path if parent == REPORTS and path.name == file and is_report(path) else None


def report_names(store: Store) -> dict[str, str]:
    """Return where the report of each sample is, within the run folder."""
    return Reports.of(store).links or dict.fromkeys(store.read.states(), REPORT)


def edited_by_hand(store: Store) -> bool:
    """Tell whether ``cells.csv`` may hold something that was not written from the store."""
    assert store.folder
    path = store.folder / CELLS
    return path.is_file() and _hash(path) != store.run.written()[1]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def views_are_stale(store: Store) -> bool:
    """Tell whether the store has changed since the tables and the report were written."""
    assert store.folder
    missing = not all((store.folder / name).exists() for name in VIEWS)
    return missing or store.run.written()[0] != store.run.revision or bool(Reports.of(store).due)


def remove_views(store: Store) -> None:
    """Take away the tables and the reports that a new count outdates."""
    assert store.folder
    with _writing(store.folder):
        _keep_edits(store)
        for name in VIEWS:
            (store.folder / name).unlink(missing_ok=True)
        Reports.of(store).remove_stale()


def write_views(store: Store, pictures: Pictures | None = None) -> Result:
    """Write the tables and the report, each whole or not at all, and return what they show."""
    assert store.folder
    with _writing(store.folder), scratch_folder(store.folder) as scratch:
        with store.transaction(write=False):
            revision, reports = store.run.revision, Reports.of(store)
            result = Result.of(store, pictures)
        _write_all(store, result, reports, scratch)
        written = _hash(scratch / CELLS)
        with store.transaction():
            # Another process may have written a later state meanwhile.
            if store.run.written()[0] <= revision:
                _keep_edits(store)
                reports.move_in(scratch)
                for name in VIEWS:
                    Path(scratch, name).replace(store.folder / name)
                store.run.note_written(revision, written)
    return result


def _write_all(store: Store, result: Result, reports: Reports, scratch: Path) -> None:
    """Work on a copy of one sample at a time, so that its records are not kept."""
    lines, pictures = [], store.surveys.picture
    with ExitStack() as stack:
        files = {
            name: stack.enter_context((scratch / name).open("w", encoding="utf-8", newline=""))
            for name in VIEWS
        }
        for place, (name, held) in enumerate(result.samples.items()):
            sample = Sample(held.answers)
            files[CELLS].write(to_csv(sample.cells, header=not place))
            for kind, finding in sample.findings.items():
                files[f"{kind}.csv"].write(to_csv(finding.table, header=not place))
            lines.append(OverviewLine.of(sample, reports.links.get(name, "")))
            if name in reports.due:
                reports.write(scratch, name, render_report(sample, pictures))
            elif not reports.links:
                files[REPORT].write(render_report(sample, pictures, left_out=bool(result.notices)))
        files[SAMPLES].write(to_csv(Samples.of(line.row for line in lines)))
        if reports.links:
            files[REPORT].write(render_overview(lines, result.provenance, result.notices))


def _keep_edits(store: Store) -> None:
    assert store.folder
    if edited_by_hand(store):
        (store.folder / CELLS).rename(unused(str(store.folder / EDITED_CELLS), ".csv"))


def _writing(folder: Path) -> AbstractContextManager[None]:
    advice = "The results are kept. Mend that, then run the same command again."
    return writing(f"write the tables and the report to {folder}", advice)

"""The run folder."""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from leukoscope.core.errors import RunFolderError
from leukoscope.core.result import Result
from leukoscope.runs.report import render_report
from leukoscope.runs.store import read_store, write_store
from leukoscope.runs.tables import to_csv

STORE = "run.sqlite"
REPORT = "report.html"
CELLS = "cells.csv"
FILES = (STORE, CELLS, "differential.csv", REPORT)


def unused_folder(stem: str) -> Path:
    """Return the first of ``stem``, ``stem-2``, ``stem-3`` and so on that does not exist."""
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


def claim_folder(folder: Path, *, overwrite: bool, names: Sequence[str] = FILES) -> None:
    """Make sure, before any work is done, that writing ``names`` there will lose nothing."""
    taken = [name for name in names if os.path.lexists(folder / name)]
    if taken and not overwrite:
        raise RunFolderError(
            f"{folder} already holds {', '.join(taken)}. Choose another folder, or pass "
            "--overwrite (overwrite=True in Python)."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=folder, prefix=".").cleanup()
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise RunFolderError(f"Cannot write to {folder}: {cause}. Choose another.") from error


def write_run(folder: Path, result: Result, *, overwrite: bool) -> Result:
    """Store ``result`` with its tables and report. No old file goes until all are written."""
    try:
        with TemporaryDirectory(dir=folder, prefix=".writing-") as temporary:
            write_store(Path(temporary, STORE), result)
            texts = to_csv(result.cells), to_csv(result.differential), render_report(result)
            for name, text in zip(FILES[1:], texts, strict=True):
                Path(temporary, name).write_text(text, encoding="utf-8")
            # Another run may have finished here since this one began.
            claim_folder(folder, overwrite=overwrite)
            for name in FILES:
                Path(temporary, name).replace(folder / name)
    except (OSError, sqlite3.Error) as error:
        raise RunFolderError(f"Cannot write to {folder}: {error}.") from error
    return replace(result, folder=folder)


def open_run(folder: str | os.PathLike[str]) -> Result:
    """Read the result that a run folder holds. It needs neither the images nor the model.

    Raises
    ------
    RunFolderError
        If the folder holds no run, or one that is damaged or from a later release.
    """
    if not Path(folder, STORE).is_file():
        raise RunFolderError(f"{folder} is not a run folder: it holds no {STORE}.")
    return read_store(Path(folder, STORE))

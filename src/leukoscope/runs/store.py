"""``run.sqlite``: the one source of truth of a run folder."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from leukoscope.core.cells import Cell, Cells
from leukoscope.core.errors import RunFolderError
from leukoscope.core.field import Outline
from leukoscope.core.records import ImageResult, Provenance, Status
from leukoscope.core.result import Result

FORMAT_VERSION = 2

_APPLICATION_ID = int.from_bytes(b"Leuk")
# Columns are matched to the records' fields by name, so renaming a field needs a migration.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE run (
    leukoscope_version TEXT NOT NULL, created TEXT NOT NULL,
    model_name TEXT NOT NULL, model_sha256 TEXT NOT NULL, labels TEXT NOT NULL,
    pixel_size_um REAL, drawn INTEGER NOT NULL
);
CREATE TABLE images (
    id INTEGER PRIMARY KEY, sample TEXT NOT NULL, image TEXT NOT NULL UNIQUE, path TEXT,
    status TEXT NOT NULL, error TEXT, width INTEGER, height INTEGER, red_cell_px REAL, preview BLOB
);
CREATE TABLE cells (
    id INTEGER PRIMARY KEY, image_id INTEGER NOT NULL REFERENCES images,
    x0 INTEGER NOT NULL, y0 INTEGER NOT NULL, x1 INTEGER NOT NULL, y1 INTEGER NOT NULL,
    label TEXT NOT NULL, confidence REAL NOT NULL, review TEXT NOT NULL,
    area_um2 REAL NOT NULL, diameter_um REAL NOT NULL, nucleus_cell_ratio REAL NOT NULL,
    roundness REAL NOT NULL, lobes INTEGER NOT NULL,
    probabilities TEXT NOT NULL, cut_off INTEGER NOT NULL,
    outline TEXT NOT NULL, nucleus TEXT NOT NULL, thumbnail BLOB NOT NULL, counted_in TEXT
);
CREATE INDEX cells_by_image ON cells (image_id);
"""


def write_store(path: Path, result: Result) -> None:
    """Write ``result`` to a new database."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("BEGIN;" + _SCHEMA)
        labels = json.dumps(result.provenance.labels)
        _insert(database, "run", asdict(result.provenance) | {"labels": labels})
        for image in result.images:
            columns = {k: v for k, v in vars(image).items() if k not in ("cells", "repeats")}
            image_id = _insert(database, "images", columns)
            for cell in (*image.cells, *image.repeats):
                _insert(database, "cells", {"image_id": image_id, **_cell_row(cell)})


def _insert(database: sqlite3.Connection, table: str, row: dict[str, object]) -> int | None:
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return database.execute(statement, tuple(row.values())).lastrowid


def _cell_row(cell: Cell) -> dict[str, object]:
    border, *nucleus = (
        ring.astype(float).round(1).tolist() for ring in (cell.outline.cell, *cell.outline.nucleus)
    )
    return {
        **{name: getattr(cell, name) for name in Cells.columns if name not in ("sample", "image")},
        "probabilities": json.dumps(cell.probabilities),
        "cut_off": cell.outline.cut_off,
        "outline": json.dumps(border),
        "nucleus": json.dumps(nucleus),
        "thumbnail": cell.thumbnail,
        "counted_in": cell.counted_in,
    }


def read_store(path: Path) -> Result:
    """Read a whole run. The file is opened read-only."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise RunFolderError(f"{path} is not a Leukoscope run.")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise RunFolderError(f"{path} was made by a later Leukoscope. Upgrade to open it.")
            database.row_factory = sqlite3.Row
            return _read(database, path.parent)
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise RunFolderError(f"{path} is damaged ({error}). Restore it from a copy.") from error


def _read(database: sqlite3.Connection, folder: Path) -> Result:
    run = dict(database.execute("SELECT * FROM run").fetchone())
    run |= {"labels": tuple(json.loads(run["labels"])), "drawn": bool(run["drawn"])}
    cells = defaultdict(list)
    for row in database.execute(
        "SELECT cells.*, sample, image FROM cells JOIN images ON images.id = image_id "
        "ORDER BY cells.id"
    ):
        cells[row["image_id"]].append(_cell(dict(row)))
    images = []
    for columns in map(dict, database.execute("SELECT * FROM images ORDER BY id")):
        found = cells[columns.pop("id")]
        own = tuple(cell for cell in found if cell.counted_in is None)
        repeats = tuple(cell for cell in found if cell.counted_in is not None)
        status = Status(columns.pop("status"))
        images.append(ImageResult(**columns, status=status, cells=own, repeats=repeats))
    return Result(tuple(images), Provenance(**run), folder)


def _cell(row: Mapping[str, Any]) -> Cell:
    border, *nucleus = (
        np.array(ring, np.float32)
        for ring in (json.loads(row["outline"]), *json.loads(row["nucleus"]))
    )
    return Cell(
        **{name: row[name] for name in Cells.columns},
        probabilities=json.loads(row["probabilities"]),
        outline=Outline(border, tuple(nucleus), bool(row["cut_off"])),
        thumbnail=row["thumbnail"],
        counted_in=row.get("counted_in"),  # format 1 has no such column
    )

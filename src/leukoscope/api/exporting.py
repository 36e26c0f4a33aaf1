"""Exporting a run."""

import os
import posixpath
import shutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from leukoscope.core.errors import RunFolderError, UsageError
from leukoscope.core.files import scratch_folder, writing
from leukoscope.outputs.exports.target import Target
from leukoscope.outputs.result import Result
from leukoscope.runs.folder import claim_folder
from leukoscope.sources.folders import EXPORT_MARK, export_list
from leukoscope.store.store import open_store

FORMATS = ("qupath", "coco", "yolo", "fhir", "crops")


@dataclass(frozen=True)
class Exported:
    """What an export wrote.

    Attributes
    ----------
    missing
        The images whose files are gone or changed. Their labels are written, but no picture.
    """

    folder: Path
    files: int
    missing: tuple[str, ...]


def export(
    folder: str | os.PathLike[str],
    *,
    format: str,
    out: str | os.PathLike[str],
    red_cells: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write a run, with its corrections, for other tools.

    Parameters
    ----------
    format
        ``qupath``, ``coco``, ``yolo``, ``fhir`` or ``crops``.
    out
        A folder, in which no file is replaced unless ``overwrite`` is set.
    red_cells
        Write red cells and platelets too. COCO and YOLO then hold only the parts of the images in
        which every one is marked. FHIR always has their findings.
    overwrite
        Replace an earlier export there. Other files are left alone.
    """
    if (kind := format.casefold()) not in FORMATS:
        raise UsageError(
            f"Unknown format {format!r}. The formats are: {', '.join(FORMATS)}. The CSV tables "
            "and the report are already in the run folder."
        )
    home = Path(out)
    with open_store(Path(folder)) as store:
        result = Result.of(store, store.read.pictures_in_turn())
        if not result.provenance.finished:
            raise RunFolderError(f"The count in {folder} is not finished. Run it again to go on.")
        if red_cells and not any(sample.film.surveys for sample in result.samples.values()):
            raise UsageError(
                f"The run in {folder} has no red cells or platelets. Count it again with the "
                "default model, or export its white cells alone."
            )
        claim_folder(home, overwrite=True, names=())
        with writing(f"write to {home}"), scratch_folder(home) as scratch:
            target = Target(result, scratch, store.surveys.picture if red_cells else None)
            import_module(f"leukoscope.outputs.exports.{kind}").write(target)
            files = _move_in(scratch, home, kind, overwrite=overwrite)
    return Exported(home, files, tuple(target.missing))


def _move_in(scratch: Path, home: Path, kind: str, *, overwrite: bool) -> int:
    """Put finished files in place. The mark lists them, so that none goes stale after a change."""
    folders = {Path(at).relative_to(scratch): files for at, _, files in os.walk(scratch)}
    names = [posixpath.normpath(f"{at.as_posix()}/{n}") for at in folders for n in folders[at]]
    listed, root = export_list(home), home.resolve()
    within = cache(lambda folder: (home / folder).resolve().is_relative_to(root))
    earlier = {n for own, n in listed if own == kind and within(os.path.dirname(n))}
    claim_folder(home, overwrite=overwrite, names=sorted({*names, *earlier}))
    for name in earlier:
        (home / name).unlink(missing_ok=True)
    for folder in folders:
        (home / folder).mkdir(exist_ok=True)
    for name in names:
        shutil.move(os.path.join(scratch, name), os.path.join(home, name))
    lines = [f"{own} {n}" for own, n in listed if own != kind] + [f"{kind} {n}" for n in names]
    (home / EXPORT_MARK).write_text("\n".join(lines), encoding="utf-8")
    return len(names)

"""Choosing a folder to write to, and keeping others out of it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from leukoscope.core.errors import RunFolderError
from leukoscope.core.files import numbered, scratch_folder
from leukoscope.core.words import some
from leukoscope.runs.views import VIEWS
from leukoscope.sources.folders import STORE
from leukoscope.store.store import Store, open_store

COUNT_LOCK, USUAL_RUN = ".counting", "leukoscope-run"
OVERWRITE = "--overwrite (overwrite=True in Python)"


def claim_folder(folder: Path, *, overwrite: bool, names: Sequence[str]) -> None:
    """Make sure, before any work is done, that writing ``names`` there will lose nothing."""
    taken = [name for name in names if os.path.lexists(os.path.join(folder, name))]
    if taken and not overwrite:
        raise RunFolderError(
            f"{folder} already holds {some(taken, 5)}. Choose another folder, or pass {OVERWRITE}."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder):
            pass
    except OSError as error:
        cause = "it is a file" if os.path.isfile(folder) else error.strerror
        raise RunFolderError(f"Cannot write to {folder}: {cause}. Choose another.") from error


@contextmanager
def counting_into(folder: Path | None, *, overwrite: bool) -> Iterator[Store]:
    """Open the store of a folder, or one in memory, and keep any other count out of it."""
    if folder is None:
        with open_store(None, write=True, new=True) as store:
            yield store
        return
    claim_folder(folder, overwrite=overwrite or os.path.exists(folder / STORE), names=VIEWS)
    with only_count(folder), open_store(folder, write=True, new=True) as store:
        yield store


@contextmanager
def only_count(folder: Path) -> Iterator[None]:
    """Hold a lock that a killed process lets go of."""
    path = folder / COUNT_LOCK
    try:
        lock = FileLock(path, blocking=False).acquire()
    except Timeout:
        raise RunFolderError(
            f"Another count is writing to {folder}. Wait, or choose another."
        ) from None
    except OSError as error:
        raise RunFolderError(f"Cannot write to {folder}: {error.strerror}.") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


@dataclass(frozen=True)
class UsualFolder:
    """As a count's ``out``: ``stem``, ``stem-2`` and so on, in the working directory."""

    stem: str

    def choose(self, job: str) -> Path:
        """Return the one in which a job, by its key, was interrupted, or else a new one."""
        folders = map(Path, numbered(self.stem))
        return next(own for own in folders if _is_new(own) or _was_interrupted(own, job))


def _is_new(folder: Path) -> bool:
    try:
        folder.mkdir()
    except OSError as error:  # of any other, claiming the folder will give the cause
        return not isinstance(error, FileExistsError)
    return True


def _was_interrupted(folder: Path, job: str) -> bool:
    try:
        with open_store(folder) as store:
            if store.run.unfinished_job != job:
                return False
        with only_count(folder):
            return True
    except RunFolderError:
        return False

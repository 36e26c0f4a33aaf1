"""From what a user names to a list of images, each in its sample."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from leukoscope.core.arrays import Array
from leukoscope.core.errors import UsageError
from leukoscope.io.folders import list_files

Input: TypeAlias = str | os.PathLike[str] | Array | Image.Image
Inputs: TypeAlias = Input | Iterable[Input]

_IN_MEMORY = "in-memory"


@dataclass(frozen=True, eq=False)
class Source:
    """One image to be read.

    Attributes
    ----------
    name
        Unique in the run: the sample, then the file's name.
    """

    sample: str
    name: str
    content: Path | Array | Image.Image

    @property
    def path(self) -> str | None:
        """The absolute path, for a file."""
        return printable(self.content.absolute()) if isinstance(self.content, Path) else None


def printable(path: os.PathLike[str] | str) -> str:
    """Return a path as text that can be stored, though its bytes may not be UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def list_sources(inputs: Inputs) -> list[Source]:
    """List the images in ``inputs``, each once.

    A sample is the images directly in one folder. It is named by its path from the nearest
    folder that holds all the samples. Images in memory form one further sample.
    """
    contents = list(_expand(inputs))
    if not contents:
        raise UsageError("No input was given. Name image files or folders.")
    folders = {os.path.abspath(item.parent) for item in contents if isinstance(item, Path)}
    names = _sample_names(folders)
    sources = []
    for index, content in enumerate(contents, 1):
        if isinstance(content, Path):
            sample, name = names[os.path.abspath(content.parent)], printable(content.name)
        else:
            sample, name = _IN_MEMORY, f"image-{index}"
        sources.append(Source(sample, f"{sample}/{name}", content))
    return sources


def _expand(inputs: Inputs) -> Iterator[Path | Array | Image.Image]:
    single = isinstance(inputs, str | os.PathLike | Image.Image) or (
        isinstance(inputs, np.ndarray) and inputs.ndim != 4
    )
    seen = set()
    for item in [inputs] if single or not isinstance(inputs, Iterable) else inputs:
        if isinstance(item, np.ndarray | Image.Image):
            yield item
        elif isinstance(item, str | os.PathLike):
            for path in _files(Path(item)):
                if (real := (os.path.realpath(path.parent), path.name)) not in seen:
                    seen.add(real)
                    yield path
        else:
            raise UsageError(f"An input is a path, an array or a PIL image, not {type(item)}.")


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    files = list_files(path) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path}: it holds no JPEG, PNG, BMP, WebP or TIFF image.")
    return files


def _sample_names(folders: set[str]) -> dict[str, str]:
    parts = {folder: Path(folder).parts for folder in folders}
    levels = zip(*parts.values(), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    # A folder that is itself a sample needs its own name too.
    if any(len(own) == shared for own in parts.values()):
        shared -= 1
    return {folder: printable("/".join(own[shared:])) for folder, own in parts.items()}

"""Listing the files in a folder as a person sees them."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from leukoscope.core.errors import UsageError

# HEIC and slides are listed so that they are reported as unreadable, not passed over in silence.
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff"}
    | {".heic", ".heif", ".svs", ".ndpi", ".mrxs", ".dcm"}
)


def _natural(path: Path) -> list[list[str | int]]:
    """Sort ``field2`` before ``field10``."""
    return [
        [int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", part.casefold()))]
        for part in path.parts
    ]


def _refuse(error: OSError) -> None:
    raise UsageError(f"{error.filename}: {error.strerror}. Its files cannot be listed.") from error


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """List the files below ``folder`` with one of ``suffixes``, less hidden ones."""
    found, seen = [], set()
    for parent, folders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        seen.add(os.path.realpath(parent))  # a link back to one of these would never end
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(os.path.join(parent, name)) not in seen
        ]
        found += [
            Path(parent, name)
            for name in files
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes
        ]
    return sorted(found, key=lambda path: (_natural(path), path))

"""Timing a watched folder, from a photo's arrival to the sample's new count."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

_CALL = """
import sys, leukoscope
show = lambda own: print(own.name, own.white_cells, "white cells", file=sys.stderr)
leukoscope.count("sample", out="run", watch=True, on_sample=show)
"""
_WAYS = ("-m", "leukoscope", "count", "sample", "--out", "run", "--watch"), ("-c", _CALL)


def time_watch(earlier: Sequence[Path], photos: Sequence[Path]) -> list[float]:
    """Return the median wait for one of ``photos``, through the command and through Python."""
    return [statistics.median(_waits(words, earlier, photos)) for words in _WAYS]


def _waits(words: Sequence[str], earlier: Sequence[Path], photos: Sequence[Path]) -> list[float]:
    with tempfile.TemporaryDirectory() as work:
        (folder := Path(work, "sample")).mkdir()
        for path in earlier:
            (folder / path.name).symlink_to(path)
        wide, waits = os.environ | {"COLUMNS": "1000"}, []
        with subprocess.Popen(
            [sys.executable, *words], cwd=work, env=wide, stderr=subprocess.PIPE
        ) as watcher:
            counts = (line for line in watcher.stderr if b"white cells" in line)
            try:
                next(counts)
                for photo in photos:
                    shutil.copy(photo, folder / f"new-{photo.name}")
                    start = time.perf_counter()
                    next(counts)
                    waits.append(time.perf_counter() - start)
            finally:
                watcher.kill()
    return waits

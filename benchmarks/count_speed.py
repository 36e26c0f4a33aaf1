"""Time whole commands against baselines in the same run, and print a Markdown table.

    LEUKOSCOPE_DATA=... python benchmarks/count_speed.py yolo11n.onnx [--resnet resnet50.onnx]

Every figure is a whole process, from start-up to exit. Needs Linux, for peak memory.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

_BASELINE = Path(__file__).with_name("baseline.py")


def _run(command: Sequence[object]) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def _folder(path: Path, files: Sequence[Path], count: int, size: tuple[int, int] | None) -> Path:
    """Fill a folder with ``count`` images, going round ``files``; resize them to ``size``."""
    path.mkdir()
    for index, file in enumerate(islice(cycle(files), count)):
        if size is None:
            (path / f"{index}{file.suffix}").symlink_to(file)
        else:
            Image.open(file).convert("RGB").resize(size).save(path / f"{index}.jpg", quality=90)
    return path


def _compare(title: str, ours: list[object], baseline: list[object], repeats: int) -> None:
    # The baseline gets the better of its two ways to use the cores.
    commands = [["-m", "leukoscope", *ours]]
    commands += [[_BASELINE, *baseline, workers] for workers in (1, os.cpu_count())]
    runs = list(zip(*([_run(c) for c in commands] for _ in range(repeats)), strict=True))
    own, *others = (statistics.median(seconds for seconds, _ in run) for run in runs)
    peak = max(megabytes for _, megabytes in runs[0])
    print(f"| {title} | {own:.2f} | {min(others):.2f} | {min(others) / own:.1f}x | {peak:.0f} |")
    sys.stdout.flush()


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yolo", help="from export_yolo.py")
    parser.add_argument("--resnet", help="from export_resnet.py; also times classify")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    data = Path(os.environ["LEUKOSCOPE_DATA"]).resolve()
    bccd, bcisc = (sorted(data.glob(f"fields/{name}/images/*")) for name in ("bccd", "bcisc"))
    smears = data / "formats" / "smears"
    cases = [
        ("1,000 bccd fields, 640x480", bccd, 1000, None),
        ("400 bcisc fields, resized to 640x480", bcisc, 400, (640, 480)),
        ("1 field, 640x480", bccd, 1, None),
        ("50 copies of a 3-megapixel field", [smears / "camera-3mp.jpg"], 50, None),
        ("20 copies of a 16-megapixel photo", [smears / "phone-eyepiece-16mp.jpg"], 20, None),
    ]
    print("| input | Leukoscope, s | baseline, s | speed-up | peak memory, MB |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for number, (title, files, count, size) in enumerate(cases):
            folder = _folder(Path(scratch, str(number)), files, count, size)
            ours = ["count", folder, "--out", Path(scratch, "run"), "--overwrite"]
            _compare(f"`count`, {title}", ours, [options.yolo, folder, 640], options.repeats)
        folder = _folder(Path(scratch, "lisc-size"), bcisc, 245, (720, 576))
        for model in ("pca-gmm", "jo-lcnn"):
            ours = ["count", folder, "--out", Path(scratch, "run"), "--overwrite", "--model", model]
            title = f"`count --model {model}`, 245 bcisc fields, resized to 720x576"
            _compare(title, ours, [options.yolo, folder, 640], options.repeats)
        if options.resnet:
            cells = sorted(data.glob("cells/*/*/*.webp"))[::17]
            folder = _folder(Path(scratch, "cells"), cells, 2000, None)
            baseline = [options.resnet, folder, 224]
            _compare("`classify`, 2,000 cells", ["classify", folder], baseline, options.repeats)


if __name__ == "__main__":
    main()

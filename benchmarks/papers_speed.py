"""Time the two papers' methods, and print Markdown.

    LEUKOSCOPE_DATA=... python benchmarks/papers_speed.py yolo11n.onnx PLOT.png

The fields are bcisc's, resized to LISC's 720 x 576 px. Times are within one process, once the
models are loaded, as the JO-LCNN paper's are.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import baseline
from matplotlib.figure import Figure
from PIL import Image

import leukoscope

_MODELS = ("jo-lcnn", "pca-gmm", "default")
_SIZES = range(15, 151, 15)


def _seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _count_times(yolo: str, fields: list[Path]) -> dict[str, list[float]]:
    times = {}
    for name in _MODELS:
        count = partial(leukoscope.count, model=leukoscope.load_model(name))
        times[name] = [_seconds(partial(count, fields[:size])) for size in _SIZES]
    # The baseline gets the better of its two ways to use the cores.
    runners = [baseline.runner(yolo, 640, workers) for workers in (1, os.cpu_count())]
    times["YOLO11n"] = [min(_seconds(partial(r, fields[:n])) for r in runners) for n in _SIZES]
    return times


def main(yolo: str, plot: Path) -> None:
    """Run the benchmark."""
    data = Path(os.environ["LEUKOSCOPE_DATA"])
    classes = ("band_neutrophil", "eosinophil", "lymphocyte")
    cells = [p for name in classes for p in sorted(data.glob(f"cells/barcelona/{name}/*"))[:15]]
    fit = partial(leukoscope.PCAGMMClassifier().fit, cells, [path.parent.name for path in cells])
    print(f"Fitting the PCA-GMM preset, from 45 files: {_seconds(fit):.2f} s\n")
    with tempfile.TemporaryDirectory() as scratch:
        sources = sorted(data.glob("fields/bcisc/images/*"))
        fields = [Path(scratch, f"{number}.jpg") for number in range(max(_SIZES))]
        for number, field in enumerate(fields):
            # A stride that shares no factor with their number mixes the classes.
            source = sources[53 * number % len(sources)]
            Image.open(source).resize((720, 576)).save(field, quality=90)
        times = _count_times(yolo, fields)
    print("| fields | " + " | ".join(f"{name}, ms" for name in times) + " |\n" + "|---" * 5 + "|")
    for size, *row in zip(_SIZES, *times.values(), strict=True):
        print(f"| {size} | " + " | ".join(f"{1000 * seconds:,.0f}" for seconds in row) + " |")
    figure = Figure((5.5, 3.4), layout="constrained")
    axis = figure.subplots()
    for (name, seconds), marker in zip(times.items(), "os^D", strict=True):
        axis.plot(_SIZES, seconds, marker=marker, markersize=4, label=name)
    axis.set(xlabel="fields of 720 x 576 px", ylabel="seconds", xticks=_SIZES, ylim=0)
    axis.legend()
    figure.savefig(plot, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

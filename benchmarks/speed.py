"""Time each feature through each interface, beside baselines and the floor, as Markdown.

    LEUKOSCOPE_DATA=... python benchmarks/speed.py yolo11n.onnx resnet50.onnx

It takes about 20 minutes on two cores, and 3 GB of disk.
"""

import argparse
import os
import tempfile
from functools import cache
from pathlib import Path

import inputs
import numpy as np
from page import time_page, time_study
from scipy.spatial import KDTree
from studies import write_validation
from timing import Call, Command, print_head, print_row, side_by_side
from watching import time_watch

import leukoscope
from leukoscope.core.taxonomy import is_counted

_BASELINE = Path(__file__).with_name("baseline.py")
_SLIDE = 56, 51


def _command(*words: object, cores: str | None = None) -> Command:
    return Command(["-m", "leukoscope", *words], cores)


def _count(source: Path, out: Path, *words: object, cores: str | None = None) -> Command:
    return _command("count", source, "--out", out, "--overwrite", *words, cores=cores)


@cache
def _best_workers(graph: str, side: int, trial: Path) -> int:
    """Give a baseline the better of its two ways to use the cores."""
    ways = 1, os.cpu_count()
    timings = side_by_side(*(Command([_BASELINE, graph, trial, side, n]) for n in ways))
    return min(zip(timings, ways, strict=True), key=lambda pair: pair[0].seconds)[1]


def _compare(title: str, folder: Path, command: Command, call: Call | None, graph: tuple) -> None:
    baseline = Command([_BASELINE, graph[0], folder, graph[1], _best_workers(*graph)])
    floor = Command([_BASELINE, "-", folder, 0, os.cpu_count()])
    ours, python, other, decoding = side_by_side(command, call, baseline, floor)
    ratio = f"{other.seconds / ours.seconds:.1f}x"
    print_row(title, ours, python, decoding, other, ratio, f"{ours.megabytes:.0f}")


def counting(work: Path, options: argparse.Namespace) -> None:
    """Time ``count`` and ``classify`` against the baselines."""
    yolo, out = (options.yolo, 640, inputs.fields(work, 50)), work / "run"
    print_head(
        "input", "command, s", "Python, s", "floor, s", "baseline, s", "speed-up", "peak, MB"
    )
    for title, folder in {
        "1 field of 640x480": inputs.fields(work, 1),
        "400 such fields": inputs.fields(work, 400),
        "2,000 such fields": inputs.fields(work, 2000),
        "100 fields of 3 megapixels": inputs.fields(work, 100, (2048, 1536)),
        "100 fields of 12 megapixels": inputs.fields(work, 100, (4000, 3000)),
        "70 such fields of a hard lab, krd": inputs.fields(work, 70, (4000, 3000), "krd"),
        "70 such fields of a hard lab, bangkok": inputs.fields(work, 70, (4000, 3000), "bangkok"),
        "100 copies of a 16-megapixel phone photo": inputs.phone_photos(work, 100),
        "20 drawn fields of 60 white cells each": inputs.crowded(work, 20),
        "80 such fields": inputs.crowded(work, 80),
    }.items():
        _compare(
            f"`count`, {title}", folder, _count(folder, out), Call("count", repr(str(folder))), yolo
        )
    for model in ("pca-gmm", "jo-lcnn"):
        folder = inputs.fields(work, 400)
        call = Call("count", f"{str(folder)!r}, model={model!r}")
        _compare(
            f"`count --model {model}`, 400 fields",
            folder,
            _count(folder, out, "--model", model),
            call,
            yolo,
        )
    resnet = options.resnet, 224, inputs.cells(work, 50)
    for title, folder in {
        "1 cell": inputs.cells(work, 1),
        "5,000 cells": inputs.cells(work, 5000),
        "2,000 cells of Barcelona alone": inputs.cells(work, 2000, "barcelona"),
    }.items():
        call = Call("classify", repr(str(folder)))
        _compare(f"`classify`, {title}", folder, _command("classify", folder), call, resnet)


def scaling(work: Path, _: argparse.Namespace) -> None:
    """Time start-up, one core against two, and an archive."""
    out, cores = work / "run", sorted(os.sched_getaffinity(0))
    print_head("command", "s", "peak, MB")
    contenders = {
        "`--help`": _command("--help"),
        "`count`, 2,000 fields, on one core": _count(
            inputs.fields(work, 2000), out, cores=f"{cores[0]}"
        ),
        "The same on two": _count(inputs.fields(work, 2000), out, cores=f"{cores[0]},{cores[1]}"),
        "`count`, 20,000 fields": _count(inputs.fields(work, 20_000), work / "archive"),
    }
    for title, command in contenders.items():
        (timing,) = side_by_side(command)
        print_row(title, timing, f"{timing.megabytes:.0f}")


def slides(work: Path, _: argparse.Namespace) -> None:
    """Time a slide, and compare its cells with those that its fields give one by one."""
    path, (columns, rows), out = inputs.slide(work, *_SLIDE), _SLIDE, work / "slide-run"
    width, height = inputs.SLIDE_FIELD
    print_head(
        f"a slide of {columns * width * rows * height / 1e9:.2f} gigapixels", "s", "peak, MB"
    )
    for title, words in (("`count --cells 200`", ("--cells", 200)), ("`count`", ())):
        (timing,) = side_by_side(_count(path, out, *words))
        print_row(title, timing, f"{timing.megabytes:.0f}")
    fields = leukoscope.count(inputs.slide_fields(), join_repeats=False).images
    expected = [
        (
            np.add(cell.box.centre, (n % columns * width, n // columns * height)),
            cell.outline.cut_off,
        )
        for n in range(columns * rows)
        for cell in fields[n % len(fields)].cells
        if is_counted(cell.label)
    ]
    (image,) = leukoscope.open_run(out).images
    tree = KDTree([cell.box.centre for cell in image.cells if is_counted(cell.label)])
    near = tree.query_ball_point(
        [point for point, _ in expected], image.red_cell_px / 2, return_length=True
    )
    whole = ~np.array([cut for _, cut in expected])
    thin = [any(box.holds(*point) for box in image.region) for point, _ in expected]
    print(f"\nThe slide gives {tree.n:,} cells, {np.count_nonzero(near > 1)} of them twice.")
    for title, own in (
        ("all", near),
        ("whole", near[whole]),
        ("whole, in the monolayer", near[whole & thin]),
    ):
        print(f"Of the fields' {len(own):,} cells ({title}) it finds {np.mean(own > 0):.1%}.")


def _runs(work: Path) -> dict[str, Path]:
    runs = {}
    for name, folder in (("small", inputs.fields(work, 200)), ("large", inputs.crowded(work, 340))):
        result = leukoscope.count(folder, out=work / name, join_repeats=False)
        runs[f"{len(result.cells):,} cells"] = result.folder
    return runs


def features(work: Path, _: argparse.Namespace) -> None:
    """Time the other commands."""
    out = str(work / "out")
    jobs = {}
    for number in (50, 1000):
        data = str(inputs.cells(work, number))
        writing = f"{data!r}, out={out!r}, overwrite=True"
        jobs[f"`adapt`, {number:,} cells"] = ("adapt", data, "--out", out, "--overwrite"), writing
        jobs[f"`evaluate`, {number:,} cells"] = ("evaluate", data), repr(data)
    for number in (1, 400):
        data = str(inputs.fields(work, number))
        jobs[f"`find`, fields: {number}"] = ("find", data), repr(data)
    for number in (1, 2000):
        data = str(inputs.red_cells(work, number))
        words = "classify", "--red-cells", data
        jobs[f"`classify --red-cells`, cells: {number:,}"] = words, f"{data!r}, red_cells=True"
    for number in (10, 500):
        run, manual = map(str, write_validation(Path(tempfile.mkdtemp(dir=work)), number))
        for title, paths in {"manual counts": (run, manual), "the reviewers": (run,)}.items():
            job = ("compare", *paths), ", ".join(map(repr, paths))
            jobs[f"`compare` with {title}, {number} samples"] = job
        quiz = str(work / "quiz.html")
        jobs[f"`quiz` of 100 cells, from a run of {number} samples"] = (
            ("quiz", run, "--sample", "S000", "--out", quiz, "--examples", "--overwrite"),
            f"{run!r}, sample='S000', out={quiz!r}, examples=True, overwrite=True",
        )
    for size, run in _runs(work).items():
        jobs[f"`report`, {size}"] = ("report", run), repr(str(run))
        for kind in ("qupath", "coco", "yolo", "fhir", "crops"):
            home = str(work / f"{run.name}-{kind}")
            words = "export", run, "--format", kind, "--out", home, "--overwrite"
            jobs[f"`export --format {kind}`, {size}"] = (
                words,
                f"{str(run)!r}, format={kind!r}, out={home!r}, overwrite=True",
            )
    print_head("input", "command, s", "Python, s", "peak, MB")
    for title, (words, arguments) in jobs.items():
        command, call = side_by_side(_command(*words), Call(words[0], arguments))
        print_row(title, command, call, f"{command.megabytes:.0f}")


def page(work: Path, _: argparse.Namespace) -> None:
    """Time the review page."""
    time_page(work, sorted(inputs.fields(work, 200).rglob("*.jpg")), _runs(work))


def watch(work: Path, _: argparse.Namespace) -> None:
    """Time a watched folder."""
    print_head("a photo of 12 megapixels arrives, after", "command, s", "Python, s")
    photos = sorted(inputs.fields(work, 70, (4000, 3000), "krd").rglob("*.jpg"))[:20]
    for number in (1, 2000):
        earlier = sorted(inputs.fields(work, number).rglob("*.jpg"))
        print_row(f"fields: {number:,}", *(f"{s:.2f}" for s in time_watch(earlier, photos)))


def studies(work: Path, _: argparse.Namespace) -> None:
    """Time a study whose samples have 100 cells each, from a sample sheet."""
    print_head("a study", "s", "peak, MB")
    for samples in (50, 500):
        folder, run = inputs.study(work, samples), work / f"study-{samples}"
        timing = _count(folder, run, "--samples", folder / "sheet.csv")()
        print_row(f"`count`, {samples} samples", timing, f"{timing.megabytes:.0f}")
    time_study(work, run)


def main() -> None:
    """Run the benchmark."""
    every = counting, scaling, slides, features, watch, page, studies
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yolo", help="from export_yolo.py")
    parser.add_argument("resnet", help="from export_resnet.py")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--work", type=Path, help="keep the inputs here for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            parts[name]((options.work or Path(scratch)).absolute(), options)


if __name__ == "__main__":
    main()

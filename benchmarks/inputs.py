"""The benchmark's inputs, made from the real smears in ``LEUKOSCOPE_DATA``.

Fields are cropped, turned and encoded afresh from seeded draws, so no setting was chosen on these
files. A sample has at most 200 fields, no two of them from one photograph.
"""

import csv
import os
from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from leukoscope.imaging.drawn import draw_field

DATA = Path(os.environ["LEUKOSCOPE_DATA"]).resolve()
SLIDE_FIELD = (960, 736)


def _photographs(*sets: str) -> list[Path]:
    paths = [path for name in sets for path in sorted(DATA.glob(f"fields/{name}/images/*"))]
    return [paths[index] for index in np.random.default_rng(7).permutation(len(paths))]


def _fresh(folder: Path) -> bool:
    """Make a folder, unless an earlier run left it."""
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    return new


def fields(work: Path, count: int, size: tuple[int, int] = (640, 480), lab: str = "") -> Path:
    """Return samples of JPEG fields, from one ``lab`` or from bccd, bcisc, chula and aslan."""
    folder = work / f"{count}-{lab or 'fields'}-{size[0]}"
    if not _fresh(folder):
        return folder
    labs = [lab] if lab else ["bccd", "bcisc", "chula", "aslan"]
    rng, photographs = np.random.default_rng(count), _photographs(*labs)
    for number, path in enumerate(islice(cycle(photographs), count)):
        file = folder / f"sample-{number // 200}" / f"{number}.jpg"
        file.parent.mkdir(exist_ok=True)
        if number >= 2000:
            file.symlink_to(folder / f"sample-{number % 2000 // 200}" / f"{number % 2000}.jpg")
            continue
        image = cv2.flip(cv2.imread(str(path)), int(rng.integers(-1, 2)))
        image = cv2.resize(image[: image.shape[1] * size[1] // size[0]], size)
        if size[0] > 640:  # enlarging leaves none of a sensor's noise, which is what decoding costs
            image = cv2.add(image, _noise(size), dtype=cv2.CV_8U)
        cv2.imwrite(str(file), image, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return folder


@cache
def _noise(size: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 2, (size[1], size[0], 3)).astype(np.float32)


def phone_photos(work: Path, count: int) -> Path:
    """Return copies of the one real 16-megapixel photo, which is turned and has a rim."""
    if _fresh(folder := work / f"{count}-photos"):
        for number in range(count):
            (folder / f"{number}.jpg").symlink_to(DATA / "formats/smears/phone-eyepiece-16mp.jpg")
    return folder


def crowded(work: Path, count: int) -> Path:
    """Return drawn fields of 1280 x 960 px with 60 white cells each. Up to 80 differ."""
    if _fresh(folder := work / f"{count}-crowded"):
        labels = ["lymphocyte", "monocyte", "segmented_neutrophil"] * 20
        for seed in range(count):
            if seed >= 80:
                (folder / f"{seed}.jpg").symlink_to(folder / f"{seed % 80}.jpg")
                continue
            field = draw_field(labels, seed=seed, width=1400, height=1080).image
            Image.fromarray(field[60:-60, 60:-60]).save(folder / f"{seed}.jpg", quality=90)
    return folder


def _test_rows(table: str) -> list[dict[str, str]]:
    with (DATA / table).open() as file:
        return [row for row in csv.DictReader(file) if row["split"] == "test"]


def red_cells(work: Path, count: int) -> Path:
    """Return pictures of one red cell each."""
    if _fresh(folder := work / f"{count}-red-cells"):
        for number, row in enumerate(_test_rows("red_cells/points.csv")[:count]):
            field = cv2.imread(str(DATA / "red_cells" / row["path"]))
            square = cv2.getRectSubPix(field, (80, 80), (float(row["x"]), float(row["y"])))
            cv2.imwrite(str(folder / f"{number}.png"), square)
    return folder


def cells(work: Path, count: int, lab: str = "") -> Path:
    """Return single cells of the test split of one ``lab`` or of all four, in folders by class."""
    if _fresh(folder := work / f"{count}-{lab or 'cells'}"):
        rows = [row for row in _test_rows("cells/cells.csv") if lab in ("", row["lab"])]
        for number in np.random.default_rng(0).permutation(len(rows))[:count]:
            (folder / rows[number]["label"]).mkdir(exist_ok=True)
            link = folder / rows[number]["label"] / f"{number}.webp"
            link.symlink_to(DATA / "cells" / rows[number]["path"])
    return folder


def study(work: Path, samples: int) -> Path:
    """Return one flat folder with 100 images of single cells for each sample, and its sheet."""
    if _fresh(folder := work / f"{samples}-samples"):
        rng, pool = np.random.default_rng(0), sorted(cells(work, 5000).rglob("*.webp"))
        rows = ["sample,images,patient,born,wbc"]
        for sample in range(samples):
            rows.append(f"S{sample},P{sample:03}_*,{10_000 + sample},1970-01-25,7.2")
            for number, index in enumerate(rng.permutation(len(pool))[:100]):
                (folder / f"P{sample:03}_{number:02}.webp").symlink_to(pool[index].resolve())
        (folder / "sheet.csv").write_text("\n".join(rows))
    return folder


def slide_fields() -> list[np.ndarray]:
    """Return bcisc's fields at one size."""
    return [
        np.asarray(Image.open(p).convert("RGB").resize(SLIDE_FIELD)) for p in _photographs("bcisc")
    ]


def slide(work: Path, columns: int, rows: int) -> Path:
    """Return a pyramidal TIFF in which ``slide_fields`` lie edge to edge, over and over."""
    if (path := work / f"slide-{columns}x{rows}.tiff").exists():
        return path
    own = slide_fields()
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for step in (1, 4, 16):
            small = [
                cv2.resize(f, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
                for f in own
            ]
            shape = rows * len(small[0]), columns * small[0].shape[1], 3
            options = {"compression": "jpeg", "compressionargs": {"level": 90}, "metadata": None}
            tiles = _tiles(small, columns, rows)
            file.write(
                tiles,
                shape=shape,
                dtype="uint8",
                tile=(256, 256),
                subfiletype=int(step > 1),
                **options,
            )
    return path


def _tiles(own: list[np.ndarray], columns: int, rows: int) -> Iterator[np.ndarray]:
    each = cycle(own)
    strip = np.empty((0, columns * own[0].shape[1], 3), np.uint8)
    for row in range(rows):
        strip = np.vstack([strip, np.hstack(list(islice(each, columns)))])
        while len(strip) >= (256 if row < rows - 1 else 1):
            yield from (strip[:256, left : left + 256] for left in range(0, strip.shape[1], 256))
            strip = strip[256:]

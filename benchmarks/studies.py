"""Studies that are written straight into a store."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from leukoscope.core.detections import ROW, Detections, Picture, by_id
from leukoscope.core.field import Outline
from leukoscope.core.records import ImageRecord, Observation, Provenance, Rules, Status
from leukoscope.imaging.drawn import DEMO_CELLS, draw_field
from leukoscope.sources.images import encode_jpeg
from leukoscope.sources.inputs import Source
from leukoscope.store.log import Author
from leukoscope.store.store import open_store

LABELS = (*DEMO_CELLS, "band_neutrophil", "myelocyte", "blast", "erythroblast", "artefact")
REVIEWER = Author("Reviewer-1")


@cache
def _picture(label: str) -> Picture:
    look = label if label in DEMO_CELLS else "monocyte"
    field = draw_field([look], width=180, height=180, centres=[(90, 90)])
    square = np.array([[0, 0], [9, 0], [9, 9], [0, 9]], np.float32)
    return Picture(Outline(square), encode_jpeg(field.image[26:154, 26:154]))


def write_study(
    folder: Path,
    samples: Mapping[str, Sequence[str]],
    *,
    labels: Sequence[str] = LABELS,
    reasons: Mapping[str, int] | None = None,
    fields: int = 1,
) -> Path:
    """Write a run in which a model was sure of these labels. ``reasons`` are by sample."""
    folder.mkdir(parents=True)
    places = count()
    with open_store(folder, write=True, new=True) as store, store.transaction():
        made = Provenance("0", "2026-01-01T00:00:00+00:00", "drawn", "0" * 64, tuple(labels))
        store.run.begin(made, Rules(), "")
        taxonomy = store.run.taxonomy()
        for name, cells in samples.items():
            sources = [Source(name, f"{name}/field-{n}.jpg", np.empty(0)) for n in range(fields)]
            number = store.plan.name_sample(None, name)
            store.plan.place(sources, {name: number}, last=True)
            for first, source in enumerate(sources):
                own = cells[first::fields]
                table = np.zeros(len(own), ROW)
                table["id"], table["x0"] = range(len(own)), [next(places) for _ in own]
                table["x1"], table["y1"] = table["x0"] + 9, 9
                table["reasons"] = (reasons or {}).get(name, 0)
                sure = by_id(
                    taxonomy, labels, [[label == cell for label in labels] for cell in own]
                )
                image = ImageRecord(name, source.name, None, Status.COUNTED, None, 640, 480, 40)
                seen = Observation(
                    image, Detections(table, sure, taxonomy), list(map(_picture, own))
                )
                store.record.image(seen, None)
            store.plan.note_count(number)
        store.run.finish()
    return folder


def write_validation(folder: Path, samples: int) -> tuple[Path, Path]:
    """Write a reviewed run of 100 cells a sample, and manual counts of 200 other cells."""
    rng, mix = np.random.default_rng(0), np.array([12, 7, 2, 1, 0.2, 0.6, 0.1, 0.1])
    types, truth, said, rows = LABELS[:8], {}, {}, []
    for name in (f"S{number:03}" for number in range(samples)):
        abnormal = 20 if rng.random() < 0.2 else 0.001
        shares = rng.dirichlet(mix * np.repeat([1, abnormal], [6, 2]))
        truth[name] = rng.choice(types, 100, p=shares).tolist()
        wrong = rng.choice(types, 100, p=mix**0.9 / (mix**0.9).sum())
        said[name] = np.where(rng.random(100) < 0.1, wrong, truth[name]).tolist()
        rows.append(",".join([name, *map(str, rng.multinomial(200, shares))]))
    run = write_study(folder / "run", said, fields=10)
    with open_store(run, write=True) as store, store.transaction():
        for name, right in truth.items():
            sample = store.read.sample(name)
            pairs = zip(sample.cells, (c for n in range(10) for c in right[n::10]), strict=True)
            if changed := {c.id: label for c, label in pairs if c.review or c.label != label}:
                store.log.correct(sample, changed, REVIEWER)
            store.log.sign(store.read.sample(name), "", REVIEWER)
    (folder / "manual.csv").write_text("\n".join([",".join(["sample", *types]), *rows]))
    return run, folder / "manual.csv"

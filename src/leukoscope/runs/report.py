"""``report.html``: one file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from leukoscope.core.arrays import Polygon
from leukoscope.core.cells import Cell
from leukoscope.core.records import ImageResult, Status
from leukoscope.core.result import DISCLAIMER, Result
from leukoscope.core.sample import Sample
from leukoscope.core.taxonomy import LABELS, Label

# Shared among the samples, so that the report of an archive still opens in a browser.
_GALLERY_CELLS, _FEWEST_GALLERY_CELLS = 300, 20
_FIELDS = 48


@dataclass(frozen=True)
class _Gallery:
    label: Label
    total: int
    cells: Sequence[Cell]


@dataclass(frozen=True)
class _Section:
    sample: Sample
    galleries: Sequence[_Gallery]
    fields: Sequence[ImageResult]
    uncounted: Sequence[ImageResult]
    repeats: Sequence[Cell]


def render_report(result: Result) -> str:
    """Return the report of a run."""
    environment = Environment(
        loader=PackageLoader("leukoscope.runs"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"jpeg": _data_url, "path": _svg_path}
    return environment.get_template("report.html").render(
        sections=[_section(sample, len(result.samples)) for sample in result.samples.values()],
        provenance=result.provenance,
        labels=LABELS,
        disclaimer=DISCLAIMER,
    )


def _section(sample: Sample, sharing: int) -> _Section:
    cells = sorted(sample.cells, key=lambda cell: (not cell.review, cell.confidence))
    most = max(_FEWEST_GALLERY_CELLS, _GALLERY_CELLS // sharing)
    by_label = {label: [c for c in cells if c.label == label.name] for label in LABELS.values()}
    return _Section(
        sample,
        galleries=[_Gallery(label, len(own), own[:most]) for label, own in by_label.items() if own],
        fields=[image for image in sample.images if image.preview][: max(1, _FIELDS // sharing)],
        uncounted=[image for image in sample.images if image.status is not Status.COUNTED],
        repeats=sample.repeats[:_FEWEST_GALLERY_CELLS],
    )


def _data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + b64encode(jpeg).decode()


def _svg_path(rings: Iterable[Polygon]) -> str:
    return "".join(
        "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in ring.tolist()) + "Z" for ring in rings
    )

"""The report of a sample, and the overview of a run. Each needs no network and runs no script."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Self

from leukoscope.core.findings import Line
from leukoscope.core.records import Provenance, Status
from leukoscope.core.table import Row
from leukoscope.core.taxonomy import LABELS
from leukoscope.interpret.sample import Sample
from leukoscope.outputs.film import SurveyPictures
from leukoscope.outputs.first_page import first_page
from leukoscope.outputs.galleries import film_galleries, white_galleries
from leukoscope.outputs.rendering import render
from leukoscope.outputs.samples import SHORT_TITLES, sample_row

_GALLERY_CELLS, _REPEATS, _NOTEBOOK_CELLS, _NOTEBOOK_SAMPLES = 300, 20, 16, 6
#: Whole fields are bulky, so the samples of a run share the second number of them.
_FIELDS_A_SAMPLE, _FIELDS_A_RUN = 12, 48
_OUTLINED_CELLS, _SLIDE_DOTS = 300, 3000


def fields_shown(samples: int) -> int:
    """Return how many whole fields of each sample are kept for its report."""
    return min(_FIELDS_A_SAMPLE, _FIELDS_A_RUN // samples)


def render_report(sample: Sample, surveys: SurveyPictures, *, left_out: bool = False) -> str:
    """Return the report of a sample. It may say that others were ``left_out``, but names none."""
    pictured = [image for image in sample.images if image.preview][:_FIELDS_A_SAMPLE]
    return render(
        "report.html",
        sample=sample,
        provenance=sample.evidence.provenance,
        left_out=left_out,
        labels=sample.taxonomy.labels,
        page=first_page(sample),
        galleries=list(white_galleries(sample, _GALLERY_CELLS)),
        film_galleries=list(film_galleries(sample, surveys)),
        repeats=sample.repeats[:_REPEATS],
        fields=[(i, i.cells[:_OUTLINED_CELLS]) for i in pictured if i.region is None],
        slide_dots=_SLIDE_DOTS,
        slides=[image for image in pictured if image.region is not None],
        uncounted=[image for image in sample.images if image.status is not Status.COUNTED],
    )


class OverviewLine(NamedTuple):
    """What the overview says of a sample: its ``row`` of ``samples.csv``, and more as it is shown.

    Attributes
    ----------
    shares
        The lines of its differential that the overview has, or else why there are none.
    """

    row: Row
    link: str
    shares: dict[str, Line] | str
    platelets: str

    @classmethod
    def of(cls, sample: Sample, link: str) -> Self:
        """Return that of a sample, whose report is at ``link``."""
        finding = sample.findings["differential"]
        lines = {line.label: line for line in finding.lines if line.label in SHORT_TITLES}
        why = "Unfamiliar sample" if sample.doubt else "No differential"
        platelets = sample.findings["platelets"].lines[0].rounded
        return cls(sample_row(sample), link, why if finding.withheld else lines, platelets)


def render_overview(
    lines: Sequence[OverviewLine], provenance: Provenance, notices: Sequence[str]
) -> str:
    """Return a table of a run's samples, each with a link to its report."""
    return render(
        "overview.html", lines=lines, provenance=provenance, notices=notices, labels=LABELS
    )


def render_for_notebook(samples: Mapping[str, Sample], provenance: Provenance) -> str:
    """Return the findings and the beginning of each gallery, as a part of a page."""
    first = islice(samples.values(), _NOTEBOOK_SAMPLES)
    shown = [(sample, list(white_galleries(sample, _NOTEBOOK_CELLS))) for sample in first]
    return render("notebook.html", shown=shown, provenance=provenance, samples=len(samples))

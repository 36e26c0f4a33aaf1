"""The shapes and sizes of a sample's red cells."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leukoscope.core.entries import FEW, GRADED_SHAPES, MANY, MODERATE, NOT_ASSESSED
from leukoscope.core.field import CLASSIFIABLE_RED_CELL_PX
from leukoscope.core.film import NORMAL, SHAPES
from leukoscope.core.findings import Finding, Histogram, Line, Quantity
from leukoscope.core.intervals import binomial_interval
from leukoscope.core.records import Evidence
from leukoscope.core.table import Table
from leukoscope.core.words import counted
from leukoscope.interpret.answers import Answers
from leukoscope.interpret.film import FilmAnswers
from leukoscope.interpret.grading import grade_flags, graded

#: ICSH grades on the first number of cells. Below the second, shares say too little.
ENOUGH_RED_CELLS, _FEWEST_RED_CELLS = 1000, 50

_BY_SIZE = ("microcyte", "macrocyte")
_EDGES_UM = np.arange(3, 12.1, 0.25)


class RedCells(Table[Line]):
    """A line for each shape of each sample, and the table in ``red_cells.csv``."""

    columns = ("sample", "label", "count", "percent", "low", "high", "grade")


def red_cells(answers: Answers, doubt: str | None) -> Finding:
    """Make a line for each shape."""
    evidence, film = answers.evidence, answers.film
    judged = int(film.judged.sum())
    cause = not_surveyed(evidence, film, doubt) or _not_judged(film, judged)
    lines = tuple(
        _line(name, evidence, film, 0 if cause else judged) for name in (NORMAL, *GRADED_SHAPES)
    )
    finding = Finding("Red cells", lines, (), RedCells(lines), flags=tuple(grade_flags(lines)))
    if cause:
        return replace(finding, summary=f"Shapes could not be judged: {cause}.")
    sizes = film.diameter_um[film.judged]
    spread = f"Their diameters vary by {sizes.std() / sizes.mean():.0%} (CV)"
    if film.calibrated:
        spread += f", about a median of {np.median(sizes):.1f} µm"
    return replace(
        finding,
        quantities=(Quantity("Red cells judged", judged, "{#}", ""),),
        summary=f"{counted(judged, 'cell')} judged, in {counted(film.surveys, 'field')}. {spread}.",
        notices=tuple(_notices(film, judged)),
        footnote="Grades follow ICSH (2015), which grades few only for schistocytes."
        + " Without a pixel size, red cells are the ruler, so none is called large or small."
        * (not film.calibrated),
        histogram=Histogram(
            "Diameter, µm" if film.calibrated else "Diameter, with the median as 7.5 µm",
            tuple(_EDGES_UM.tolist()),
            tuple(np.histogram(sizes.clip(*_EDGES_UM[[0, -1]]), _EDGES_UM)[0].tolist()),
        ),
    )


def not_surveyed(evidence: Evidence, film: FilmAnswers, doubt: str | None) -> str | None:
    """Say why a sample has no red cells or platelets to go by, if it has none."""
    if film.red_cells:
        return "the sample is unfamiliar" if doubt else None
    scales = [image.red_cell_px for image in evidence.images if image.red_cell_px]
    if scales and max(scales) < CLASSIFIABLE_RED_CELL_PX:
        return "the magnification is too low"
    if scales and not film.surveys:
        return "it was counted by a model that gives white cells alone"
    return "no red cells were found"


def _not_judged(film: FilmAnswers, judged: int) -> str | None:
    if judged >= _FEWEST_RED_CELLS:
        return None
    if 2 * film.too_flat > film.surveys:
        return "the cells show no pallor, as at the feathered edge or if all are spherocytes"
    if 2 * film.too_thick > film.surveys:
        return "the red cells overlap. Photograph where they lie side by side"
    return f"fewer than {_FEWEST_RED_CELLS} red cells lie apart. Add more fields"


def _line(name: str, evidence: Evidence, film: FilmAnswers, judged: int) -> Line:
    label, count, grade = SHAPES[name], film.counts[name], NOT_ASSESSED
    line = Line(sample=evidence.name, label=name, title=label.title, colour=label.colour)
    if judged and (film.calibrated or count or name not in _BY_SIZE):
        line = line.of(count, judged, binomial_interval(count, judged))
    if line.count is not None and (film.calibrated or name not in _BY_SIZE):
        grade = _grade(line, line.percent, evidence)
        if judged < ENOUGH_RED_CELLS and grade != (least := _grade(line, line.low, evidence)):
            line, grade = replace(line, remark=f"may be {grade}: count more cells"), least
    return line if name == NORMAL else graded(line, evidence.notes, grade)


def _grade(line: Line, share: float | None, evidence: Evidence) -> str:
    moderate, many = evidence.ranges.grades.get(line.label, (np.inf, np.inf))
    if line.count and share is not None and share >= moderate:
        return MANY if share > many else MODERATE
    return FEW if line.count and line.label == "schistocyte" else ""


def _notices(film: FilmAnswers, judged: int) -> Iterator[str]:
    if judged < ENOUGH_RED_CELLS:
        yield (
            f"Too few red cells: {judged:,} judged, and grading needs {ENOUGH_RED_CELLS:,}. A "
            "shape is graded moderate or many only if its whole interval reaches that."
        )
    if passed_over := film.too_thick + film.too_flat:
        yield (
            f"Red-cell shapes were not judged in {counted(passed_over, 'field')}, where the cells "
            "overlap or show no pallor."
        )

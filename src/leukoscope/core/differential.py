"""The differential count."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

from leukoscope.core.intervals import binomial_interval, ratio_interval
from leukoscope.core.table import Table
from leukoscope.core.taxonomy import LABELS, Role


@dataclass(frozen=True)
class Share:
    """One line of a sample's differential.

    Attributes
    ----------
    percent
        ``count`` for every 100 of ``white_cells``; None when there is no white cell.
    low, high
        The exact 95% interval of ``percent``. It covers sampling, not misclassification.
    per_100
        True for erythroblasts and smudge cells, which are not among ``white_cells``.
    unfamiliar
        The sample is unlike what the model can judge, so the line is of guesses.
    """

    sample: str
    label: str
    count: int
    percent: float | None
    low: float | None
    high: float | None
    per_100: bool
    white_cells: int
    unfamiliar: bool = False


class Differential(Table[Share]):
    """A line for each label of each sample, and the table in ``differential.csv``."""

    columns = tuple(item.name for item in fields(Share))


def count_white_cells(labels: Iterable[str]) -> int:
    """Count the labels that make up the 100%."""
    return sum(LABELS[label].role is Role.WHITE_CELL for label in labels)


def tally(
    sample: str, found: Iterable[str], possible: Iterable[str], *, unfamiliar: bool = False
) -> Differential:
    """Count the labels ``found``. Each of the ``possible`` labels gets a line, even at 0."""
    counts = Counter(found)
    listed, white = {*possible, *counts}, count_white_cells(counts.elements())
    return Differential(
        replace(_share(sample, name, counts[name], white), unfamiliar=unfamiliar)
        for name, label in LABELS.items()
        if name in listed and label.role is not Role.UNCOUNTED
    )


def _share(sample: str, label: str, count: int, white: int) -> Share:
    per_100 = LABELS[label].role is Role.PER_100
    if not white:
        return Share(sample, label, count, None, None, None, per_100, white)
    interval = ratio_interval if per_100 else binomial_interval
    percent, low, high = (round(100 * x, 2) for x in (count / white, *interval(count, white)))
    return Share(sample, label, count, percent, low, high, per_100, white)

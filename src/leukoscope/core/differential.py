"""The differential count."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields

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
    absolute
        In 10⁹ a litre, where the user gave the white-cell count.
    range_low, range_high, flag
        Its reference range in percent, if it has one, and ``low`` or ``high`` when it is outside.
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
    absolute: float | None = None
    range_low: float | None = None
    range_high: float | None = None
    flag: str = ""

    @property
    def rounded(self) -> str:
        """``percent`` as people are shown it: to one decimal, and rounded only once."""
        return f"{100 * self.count / self.white_cells:.1f}" if self.white_cells else ""


class Differential(Table[Share]):
    """A line for each label of each sample, and the table in ``differential.csv``."""

    columns = tuple(item.name for item in fields(Share))


def count_white_cells(counts: Mapping[str, int]) -> int:
    """Add up the labels that make up the 100%."""
    return sum(n for label, n in counts.items() if LABELS[label].role is Role.WHITE_CELL)


def tally(sample: str, counts: Mapping[str, int], possible: Iterable[str]) -> Differential:
    """Make a line for each label that was counted, and each ``possible`` one even at 0."""
    listed, white = {*possible, *counts}, count_white_cells(counts)
    return Differential(
        share_of(sample, name, counts.get(name, 0), white)
        for name, label in LABELS.items()
        if name in listed and label.role is not Role.UNCOUNTED
    )


def share_of(sample: str, label: str, count: int, white: int) -> Share:
    """Return the line for ``count`` cells in a sample of ``white`` white cells."""
    per_100 = LABELS[label].role is Role.PER_100
    if not white:
        return Share(sample, label, count, None, None, None, per_100, white)
    interval = ratio_interval if per_100 else binomial_interval
    percent, low, high = (round(100 * x, 2) for x in (count / white, *interval(count, white)))
    return Share(sample, label, count, percent, low, high, per_100, white)

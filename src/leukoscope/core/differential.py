"""The differential count of a sample."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass

from leukoscope.core.intervals import binomial_interval, ratio_interval
from leukoscope.core.table import Row, Table
from leukoscope.core.taxonomy import LABELS, Role

#: Laboratories count at least this many white cells.
ENOUGH_WHITE_CELLS = 100


@dataclass(frozen=True)
class Share:
    """One line of a differential.

    Attributes
    ----------
    percent
        Of the white cells; for erythroblasts and smudge cells, the number per 100 white cells.
        None when there is no white cell.
    low, high
        The exact 95% interval of ``percent``. It covers sampling, not misclassification.
    """

    label: str
    count: int
    percent: float | None
    low: float | None
    high: float | None

    @property
    def per_100(self) -> bool:
        """This kind of cell is outside the 100%."""
        return LABELS[self.label].role is Role.PER_100


@dataclass(frozen=True)
class Differential:
    """The differential of one sample. Index it by label."""

    sample: str
    white_cells: int
    shares: tuple[Share, ...]
    notices: tuple[str, ...]

    @classmethod
    def of(cls, sample: str, found: Iterable[str], possible: Iterable[str]) -> "Differential":
        """Count the labels ``found``. Each of the ``possible`` labels gets a line, even at 0."""
        counts = Counter(found)
        listed = {*possible, *counts}
        white = sum(n for label, n in counts.items() if LABELS[label].role is Role.WHITE_CELL)
        shares = tuple(
            _share(name, counts[name], white)
            for name, label in LABELS.items()
            if name in listed and label.role is not Role.UNCOUNTED
        )
        return cls(sample, white, shares, tuple(_notices(white, counts["blast"], listed)))

    def __getitem__(self, label: str) -> Share:
        return {share.label: share for share in self.shares}[label]


def _share(label: str, count: int, white: int) -> Share:
    if not white:
        return Share(label, count, None, None, None)
    interval = ratio_interval if LABELS[label].role is Role.PER_100 else binomial_interval
    percent, low, high = (round(100 * x, 2) for x in (count / white, *interval(count, white)))
    return Share(label, count, percent, low, high)


def counted(number: int, noun: str) -> str:
    """Return ``1 cell`` or ``2 cells``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _notices(white: int, blasts: int, listed: set[str]) -> Iterator[str]:
    if blasts:
        yield (
            f"{counted(blasts, 'cell')} classified as blast. Blasts are not expected in healthy "
            "blood, and the model can mistake other cells for them: a person should look at each."
        )
    if not white:
        yield "No white cells were found, so there is no differential."
    elif white < ENOUGH_WHITE_CELLS:
        yield (
            f"Too few cells: {counted(white, 'white cell')} counted, and a differential needs "
            f"at least {ENOUGH_WHITE_CELLS}. Add more fields."
        )
    if white and "blast" not in listed:
        yield "This model was trained without blasts. It gives any blast another label."


class Differentials(Table, Mapping[str, Differential]):
    """The differentials of a run by sample, and the table in ``differential.csv``."""

    columns = ("sample", "label", "count", "percent", "low", "high", "unit", "white_cells")

    def __init__(self, differentials: Iterable[Differential]) -> None:
        self._by_sample = {differential.sample: differential for differential in differentials}

    def __getitem__(self, sample: str) -> Differential:
        return self._by_sample[sample]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_sample)

    def __len__(self) -> int:
        return len(self._by_sample)

    def __repr__(self) -> str:
        return f"<differentials of {list(self)}>"

    def rows(self) -> Iterator[Row]:
        """Yield a row for each label of each sample."""
        for differential in self.values():
            for share in differential.shares:
                yield {
                    "sample": differential.sample,
                    **asdict(share),
                    "unit": "per 100 white cells" if share.per_100 else "percent",
                    "white_cells": differential.white_cells,
                }

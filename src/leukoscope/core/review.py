"""Why a person should look at a cell, and when a whole sample is in doubt."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

_SEPARATOR = "; "
#: Fewer cells than this say nothing of their sample; each has its own reasons still.
_FEWEST_CELLS = 3


class Reason(StrEnum):
    """The words in a cell's ``review``, in their order there."""

    ADDED = "added by hand"
    POSSIBLE_BLAST = "possible blast"
    UNSURE = "unsure"
    UNFAMILIAR = "unlike anything in training"
    BLURRED = "blurred"
    CUT_OFF = "cut off"
    LOW_MAGNIFICATION = "low magnification"


_DOUBTS = {
    Reason.LOW_MAGNIFICATION: "The magnification is too low to tell types apart. Use a higher one.",
    Reason.BLURRED: "Most cells are too blurred to tell types apart. Focus, and photograph again.",
    Reason.UNFAMILIAR: (
        "Most cells are unlike anything the model was trained on: this may be another tissue or "
        "another stain."
    ),
}


def join_reasons(reasons: Iterable[Reason]) -> str:
    """Return a cell's ``review``."""
    return _SEPARATOR.join(reasons)


def sample_doubt(reviews: Mapping[str, int]) -> str | None:
    """Say why a sample has no trustworthy differential.

    ``reviews`` holds the number of its nucleated cells that have each ``review``.
    """
    cells = sum(reviews.values())
    for reason, sentence in _DOUBTS.items():
        enough = cells >= _FEWEST_CELLS or reason is Reason.LOW_MAGNIFICATION
        if enough and sum(n for review, n in reviews.items() if reason in review) > cells / 2:
            return f"Unfamiliar sample. {sentence} Its labels are guesses, not a differential."
    return None

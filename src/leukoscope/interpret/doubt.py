"""When a whole sample is in doubt."""

import numpy as np

from leukoscope.core.arrays import Array
from leukoscope.core.detections import Reason
from leukoscope.core.taxonomy import BLAST, Taxonomy

#: Fewer cells than this say nothing of their sample; each has its own reasons still.
_FEWEST_CELLS = 3
#: With this share of disputed cells, among at least so many, a sample is warned of.
_DISPUTED, _FEWEST_FOR_DISPUTE = 0.07, 10
_DOUBTS = {
    Reason.LOW_MAGNIFICATION: "The magnification is too low to tell types apart. Use a higher one.",
    Reason.BLURRED: "Most cells are too blurred to tell types apart. Focus, and photograph again.",
    Reason.UNLIKE_ANYTHING_IN_TRAINING: (
        "Most cells are unlike anything the model was trained on: this may be another tissue or "
        "another stain."
    ),
}


def sample_doubt(labels: Array, reasons: Array, taxonomy: Taxonomy) -> str | None:
    """Say why a sample has no trustworthy differential, from the model's answers for its cells."""
    reasons = reasons[taxonomy.counted[labels]]
    for reason, sentence in _DOUBTS.items():
        enough = len(reasons) >= _FEWEST_CELLS or reason is Reason.LOW_MAGNIFICATION
        if enough and np.count_nonzero(reasons & reason) > len(reasons) / 2:
            return f"Unfamiliar sample. {sentence} Its labels are guesses, not a differential."
    return None


def sample_warning(labels: Array, reasons: Array, taxonomy: Taxonomy) -> str | None:
    """Say that many of a sample's types are likely to be wrong, if its networks often disagree."""
    # They often disagree on true blasts too, and those have a notice of their own.
    disputed = (reasons & Reason.NETWORKS_DISAGREE > 0) & (labels != BLAST)
    disputed = disputed[taxonomy.counted[labels]]
    if len(disputed) < _FEWEST_FOR_DISPUTE or disputed.mean() < _DISPUTED:
        return None
    return (
        f"Many types may be wrong: the model's two networks disagree on {disputed.mean():.0%} of "
        "these cells, as they do on a microscope or a stain that is new to them. Check the cells, "
        "then press Adapt to my lab on the review page, or run leukoscope adapt."
    )

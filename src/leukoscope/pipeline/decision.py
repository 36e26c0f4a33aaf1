"""From a classifier's probabilities to a label, and the reasons to doubt it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leukoscope.core.field import CLASSIFIABLE_RED_CELL_PX, Field, Outline
from leukoscope.core.protocols import Classifier
from leukoscope.core.taxonomy import family

_UNSURE = 0.6


@dataclass(frozen=True)
class Answer:
    """The label of one cell, and the probabilities behind it."""

    label: str
    probabilities: dict[str, float]

    @property
    def confidence(self) -> float:
        """The probability of ``label``, as it is reported."""
        return round(self.probabilities[self.label], 4)


def label_cells(classifier: Classifier, field: Field, outlines: Sequence[Outline]) -> list[Answer]:
    """Classify each of ``outlines`` and decide on its label."""
    rows = classifier.classify(field, outlines).tolist()
    named = (dict(zip(classifier.labels, row, strict=True)) for row in rows)
    return [Answer(decide(probabilities), probabilities) for probabilities in named]


def _by_family(probabilities: Mapping[str, float]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for label, probability in probabilities.items():
        totals[family(label)] += probability
    return totals


def decide(probabilities: Mapping[str, float]) -> str:
    """Choose the likeliest type, then its likeliest stage.

    A neutrophil that is halfway between band and segmented is still surely a neutrophil.
    """
    totals = _by_family(probabilities)
    return max(probabilities, key=lambda label: (totals[family(label)], probabilities[label]))


def review_reasons(answer: Answer, outline: Outline, field: Field) -> str:
    """Say why a person should look at a cell."""
    reasons = {
        "possible blast": answer.label == "blast",
        "unsure": _by_family(answer.probabilities)[family(answer.label)] < _UNSURE,
        "cut off": outline.cut_off,
        "low magnification": field.red_cell_px < CLASSIFIABLE_RED_CELL_PX,
    }
    return "; ".join(reason for reason, applies in reasons.items() if applies)

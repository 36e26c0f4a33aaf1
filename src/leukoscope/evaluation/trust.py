"""How far confidence and the reasons for review can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leukoscope.evaluation.scores import MISSED, Verdict

_EDGES = np.array([0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
_SHARES = np.arange(0, 55, 5) / 100


@dataclass(frozen=True)
class Bin:
    """Cells of like confidence, and how many of them were right."""

    cells: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class TrustScores:
    """Shares run from 0 to 1. Confidence and rightness are those of the type, stages joined.

    A missed cell cannot be sent to review, so it is an error among the rest.

    Attributes
    ----------
    calibration_error
        The mean gap between confidence and accuracy over ``reliability``, by cells.
    sent, accuracy_of_rest
        The share of typed cells that have a reason for review, and the accuracy of the others.
    curve
        That accuracy if each of several shares were sent, the least confident first.
    """

    calibration_error: float | None
    reliability: list[Bin]
    sent: float
    accuracy_of_rest: float | None
    curve: list[tuple[float, float]]

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> "TrustScores":
        """Score at least one cell."""
        right = np.array([verdict.right for verdict in verdicts])
        found = np.array([verdict.said != MISSED for verdict in verdicts])
        sent = np.array([verdict.sent for verdict in verdicts])
        confidence = np.array([verdict.confidence for verdict in verdicts])
        places = np.where(found, np.digitize(confidence, _EDGES), -1)
        bins = [
            Bin(int(own.sum()), float(confidence[own].mean()), float(right[own].mean()))
            for own in (places == place for place in np.unique(places[found]))
        ]
        gaps = sum(b.cells * abs(b.confidence - b.accuracy) for b in bins)
        ranked = right[np.argsort(np.where(found, confidence, np.inf), kind="stable")]
        return cls(
            calibration_error=gaps / int(found.sum()) if bins else None,
            reliability=bins,
            sent=float(sent.mean()),
            accuracy_of_rest=None if sent.all() else float(right[~sent].mean()),
            curve=[(float(s), float(ranked[int(s * len(ranked)) :].mean())) for s in _SHARES],
        )

"""Intervals that allow for cells of one slide or patient being right or wrong together."""

from collections.abc import Iterable, Sequence

import numpy as np

from leukoscope.core.taxonomy import FIVE_CLASSES, family
from leukoscope.evaluation.scores import Verdict

_DRAWS = 4000


def grouped_intervals(groups: Iterable[Sequence[Verdict]]) -> dict[str, tuple[float, float]]:
    """Return 95% intervals for the accuracies, from the cells of each slide or patient.

    This is the Bayesian bootstrap over groups, with Jeffreys' half cell right and half cell wrong,
    so that a few cells that are all right do not give an interval of no width.
    """
    filled = [group for group in groups if group]
    types = sorted({family(verdict.truth) for group in filled for verdict in group})
    if not types:
        return {}
    counts = np.zeros((len(filled), len(types), 2))
    for row, group in zip(counts, filled, strict=True):
        for verdict in group:
            row[types.index(family(verdict.truth)), int(verdict.right)] += 1
    rng = np.random.default_rng(0)
    # The weights of n groups with equal counts sum to one gamma variable.
    kinds, repeats = np.unique(counts, axis=0, return_counts=True)
    drawn = np.tensordot(rng.gamma(repeats, size=(_DRAWS, len(kinds))), kinds, 1)
    everything = drawn.sum(axis=1, keepdims=True), counts.sum(axis=(0, 1))[None]
    scores = {"accuracy": everything, "balanced_accuracy": (drawn, counts.sum(axis=0))}
    if set(FIVE_CLASSES) <= set(types):
        five = [types.index(name) for name in FIVE_CLASSES]
        scores["five_class_balanced_accuracy"] = drawn[:, five], counts.sum(axis=0)[five]
    intervals = {}
    for name, (draws, seen) in scores.items():
        padded = draws + rng.gamma(0.5, size=draws.shape)
        low, high = np.quantile((padded[..., 1] / padded.sum(axis=2)).mean(axis=1), [0.025, 0.975])
        observed = (seen[:, 1] / seen.sum(axis=1)).mean()
        intervals[name] = float(min(low, observed)), float(max(high, observed))
    return intervals

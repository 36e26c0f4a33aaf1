"""Intervals that allow for cells of one slide or patient being right or wrong together."""

from collections.abc import Iterable, Sequence

import numpy as np

from leukoscope.core.taxonomy import FIVE_CLASSES, family
from leukoscope.evaluation.scores import MISSED

_DRAWS = 4000


def grouped_intervals(
    groups: Iterable[Sequence[tuple[str, str]]],
) -> dict[str, tuple[float, float]]:
    """Return 95% intervals from each group's pairs of a true label and an answer.

    This is the Bayesian bootstrap over groups, with Jeffreys' half cell right and half cell wrong,
    so that a few cells that are all right do not give an interval of no width.
    """
    filled = [pairs for pairs in groups if pairs]
    types = sorted({family(truth) for pairs in filled for truth, _ in pairs})
    if not types:
        return {}
    counts = np.zeros((len(filled), len(types), 2))
    for row, pairs in zip(counts, filled, strict=True):
        for truth, said in pairs:
            row[
                types.index(family(truth)), int(said != MISSED and family(said) == family(truth))
            ] += 1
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

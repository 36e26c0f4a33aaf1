"""The Jenks natural break between two classes."""

import numpy as np

from leukoscope.core.arrays import Array


def jenks_break(values: Array) -> float:
    """Return the threshold that leaves the least variance within the two classes it makes.

    ``values > threshold`` is the upper class. It is empty when all values are equal.
    """
    ordered = np.sort(values, axis=None).astype(np.float64)
    if ordered[0] == ordered[-1]:
        return float(ordered[0])
    below = np.arange(1, len(ordered))
    # Least variance within is most variance between, which running sums give for every split.
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(ordered) - below))
    split = int(np.argmax(between))
    return float(ordered[split : split + 2].mean())


def jenks_beta(values: Array) -> float:
    """Return the share of the variance that lies between the two classes: 0 to 1.

    This is JO-LCNN's scalar, ``w1 * w2 * (mu1 - mu2) ** 2`` (its equations 4 to 8), of values
    that are first scaled to unit variance.
    """
    upper = values > jenks_break(values)
    if not upper.any():
        return 0.0
    share, gap = upper.mean(), values[upper].mean() - values[~upper].mean()
    return float(share * (1 - share) * gap**2 / values.var())

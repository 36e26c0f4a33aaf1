"""Exact confidence intervals for counts."""


def binomial_interval(count: int, total: int) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval for the share ``count / total``."""
    from scipy.special import betaincinv  # slow to import, and `classify` never needs it

    low = betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return float(low), float(high)


def ratio_interval(count: int, others: int) -> tuple[float, float]:
    """Return the exact 95% interval for ``count / others``, where neither includes the other."""
    low, high = binomial_interval(count, count + others)
    return low / (1 - low), high / (1 - high)

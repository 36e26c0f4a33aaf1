import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leukoscope.imaging.jenks import jenks_beta, jenks_break


@given(st.lists(st.integers(0, 255), min_size=1, max_size=40))
def test_no_threshold_leaves_less_variance_within_classes(numbers):
    values = np.array(numbers)

    def within(threshold):
        classes = values[values <= threshold], values[values > threshold]
        return sum(part.var() * len(part) for part in classes if len(part))

    assert within(jenks_break(values)) == pytest.approx(min(map(within, values)))


@given(st.lists(st.integers(0, 50), min_size=2, max_size=40, unique=True))
def test_beta_is_the_variance_that_the_break_takes_out_of_the_classes(numbers):
    values = np.array(numbers, float)
    upper = values > jenks_break(values)
    within = upper.mean() * values[upper].var() + (~upper).mean() * values[~upper].var()
    assert jenks_beta(values) == pytest.approx(1 - within / values.var())

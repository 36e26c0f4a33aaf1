from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from leukoscope.core.differential import tally
from leukoscope.core.intervals import binomial_interval
from leukoscope.core.records import ImageResult, Provenance, Status
from leukoscope.core.sample import Sample
from leukoscope.core.taxonomy import LABELS


def test_ten_of_two_hundred_has_the_textbook_interval():
    _, share = tally("s", {"monocyte": 10, "lymphocyte": 190}, [])
    assert (share.percent, round(share.low, 1), round(share.high, 1)) == (5, 2.4, 9.0)


@given(*[st.integers(least, 300) | st.integers(least, 10**6) for least in (0, 1)])
def test_intervals_are_clopper_pearson(count, others):
    for hits in (count, count + others):
        expected = binomtest(hits, count + others).proportion_ci(method="exact")
        assert binomial_interval(hits, count + others) == pytest.approx(expected, abs=1e-8)


@given(st.lists(st.sampled_from(sorted(LABELS)), max_size=60))
def test_white_cells_alone_make_up_the_hundred_percent(labels):
    differential = tally("s", Counter([*labels, "basophil"]), LABELS)
    inside = [share for share in differential if not share.per_100]
    assert sum(share.count for share in inside) == inside[0].white_cells
    assert sum(share.percent for share in inside) == pytest.approx(100, abs=0.1)
    assert all(share.low <= share.percent <= share.high for share in differential)


def test_erythroblasts_are_per_100_and_can_exceed_it():
    found = ["erythroblast"] * 30 + ["lymphocyte"] * 20 + ["platelet", "artefact"]
    lines = [(s.label, s.percent, s.per_100, s.white_cells) for s in tally("s", Counter(found), [])]
    assert lines == [("lymphocyte", 100, False, 20), ("erythroblast", 150, True, 20)]


def notices(found, possible=tuple(LABELS)):
    cells = tuple(SimpleNamespace(label=label, review="") for label in found)
    image = ImageResult("s", "s/a.png", None, Status.COUNTED, cells=cells)
    return Sample("s", (image,), Provenance("", "", "", "", possible)).notices


@pytest.mark.parametrize(
    ("found", "notice"),
    [
        ([], "No white cells"),
        (["lymphocyte"] * 99, "Too few cells"),
        (["lymphocyte"] * 200 + ["blast"], "1 cell classified as blast"),
    ],
)
def test_notices(found, notice):
    (given,) = notices(found)
    assert notice in given


def test_a_full_normal_count_has_no_notice_unless_the_model_cannot_see_blasts():
    found = ["lymphocyte"] * 100
    assert notices(found) == ()
    assert "without blasts" in notices(found, ("lymphocyte",))[0]

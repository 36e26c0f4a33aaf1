import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leukoscope.core.box import Box
from leukoscope.core.taxonomy import FIVE_CLASSES
from leukoscope.evaluation.matching import dice, match_boxes
from leukoscope.evaluation.scores import MISSED, FindingScores, LabelScores

boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(0, 12)] * 4)


@given(boxes, boxes)
def test_iou_is_the_count_of_shared_pixels(a, b):
    first, second = np.zeros((2, 25, 25), bool)
    first[a.y0 : a.y1, a.x0 : a.x1] = second[b.y0 : b.y1, b.x0 : b.x1] = True
    assert a.iou(b) == pytest.approx((first & second).sum() / max(1, (first | second).sum()))


def test_a_cell_found_twice_matches_once_by_its_best_box():
    truth = [Box(0, 0, 10, 10), Box(50, 50, 60, 60)]
    assert match_boxes(truth, [Box(0, 0, 10, 8), Box(0, 0, 10, 9), Box(50, 50, 60, 54)]) == {0: 1}


def test_f1_and_dice():
    scores = FindingScores.of(matched=6, extra=2, missed=4)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((0.75, 0.6, 2 / 3))
    assert dice(np.array([1, 1, 1, 0]), np.array([0, 0, 1, 0])) == 0.5


def test_stages_are_joined_and_a_missed_or_foreign_answer_is_wrong():
    pairs = [(label, label) for label in FIVE_CLASSES[1:]]
    pairs += [("band_neutrophil", "segmented_neutrophil"), ("neutrophil", "band_neutrophil")]
    pairs += [("lymphocyte", "blast"), ("monocyte", MISSED)]
    scores = LabelScores.of(pairs)
    assert scores.five_class_balanced_accuracy == pytest.approx((1 + 0.5 + 0.5 + 1 + 1) / 5)
    assert (scores.accuracy, scores.stage_accuracy) == (6 / 8, 5 / 8)
    assert scores.confusion["monocyte"] == {"monocyte": 1, MISSED: 1}


def test_there_is_no_five_class_score_without_all_five():
    assert LabelScores.of([("basophil", "basophil")]).five_class_balanced_accuracy is None


def test_the_two_way_figures_are_the_jo_lcnn_papers():
    # Its table: of 150, 100 have the class; 10 are false positives and 5 false negatives.
    pairs = [("blast", "blast")] * 95 + [("blast", "monocyte")] * 5
    pairs += [("monocyte", "monocyte")] * 40 + [("monocyte", "blast")] * 10
    scores = LabelScores.of(pairs)
    assert scores.two_way_accuracy == pytest.approx(0.9)
    assert scores.false_positive_rate == pytest.approx((10 / 50 + 5 / 100) / 2)

import numpy as np
import pytest

from leukoscope.evaluation.agreement import agreement
from leukoscope.evaluation.scores import Verdict
from leukoscope.evaluation.trust import TrustScores


def test_confidence_that_matches_accuracy_has_no_error():
    cells = [Verdict("blast", "blast" if n < 6 else "monocyte", 0.6) for n in range(10)]
    cells += [Verdict("neutrophil", "band_neutrophil", 1)] * 10
    trust = TrustScores.of(cells)
    assert trust.calibration_error == pytest.approx(0)
    assert [(b.cells, b.accuracy) for b in trust.reliability] == [(10, 0.6), (10, 1)]
    assert (trust.curve[0], trust.curve[-1]) == ((0, 0.8), (0.5, 1))
    assert TrustScores.of([Verdict("blast", "monocyte", 0.9)]).calibration_error == 0.9


def test_a_missed_cell_is_an_error_that_review_cannot_mend():
    cells = [Verdict("blast"), Verdict("blast", "monocyte", 0.5, True)]
    trust = TrustScores.of(cells + [Verdict("blast", "blast", 0.9)] * 2)
    assert (trust.sent, trust.accuracy_of_rest) == (0.25, pytest.approx(2 / 3))
    assert trust.curve[-1] == (0.5, 0.5)


def slide(blasts):
    """A hundred cells, of whose blasts one in five is called a lymphocyte."""
    said = ["blast"] * (blasts * 4 // 5) + ["lymphocyte"] * (100 - blasts * 4 // 5)
    return [Verdict("blast" if n < blasts else "lymphocyte", said[n]) for n in range(100)]


def test_slope_and_bias_of_whole_differentials():
    shares = np.array([0, 10, 20, 50, 90])
    whole = agreement([slide(n) for n in shares])
    blast, gaps = whole.types["blast"], -shares / 5
    assert (whole.mixed, blast.slope, blast.bias) == (False, pytest.approx(0.8), gaps.mean())
    assert blast.limits[1] == pytest.approx(gaps.mean() + 1.96 * gaps.std(ddof=1))


def test_without_slides_samples_are_mixed_and_say_so():
    whole = agreement([[cell] for cell in slide(50)])
    assert whole.mixed
    assert whole.types["blast"].slope == pytest.approx(0.8, abs=0.06)
    assert agreement([slide(0)]) is None


def test_plots_are_saved_and_never_overwritten_unasked(single_cells, tmp_path, run):
    assert "Sent to review" in run("evaluate", single_cells, "--plots", "p").stdout
    assert {path.name for path in (tmp_path / "p").iterdir()} == {"reliability.png", "review.png"}
    assert run("evaluate", single_cells, "--plots", "p").exit_code == 2

import pytest

import leukoscope
from leukoscope.core.errors import UsageError


@pytest.fixture
def table(sample, drawn):
    (sample / "b.png").write_text("broken")
    lines = ["image,label,x0,y0,x1,y1,split", "b.png,monocyte,0,0,50,50,test"]
    lines += [
        f"a.png,{label},{','.join(map(str, box))},test"
        for label, box in list(zip(drawn.labels, drawn.boxes, strict=True))[:3]
    ]
    lines += ["a.png,platelet,0,0,9,9,test", "a.png,blast,0,0,50,50,train"]
    (sample / "boxes.csv").write_text("\n".join(lines))
    return sample / "boxes.csv"


def test_fields_are_scored_on_the_test_split_and_a_failed_image_counts_against_it(table):
    scores = leukoscope.evaluate(table)
    assert (scores.split, scores.images, len(scores.failures)) == ("test", 2, 1)
    assert (scores.finding.matched, scores.finding.extra, scores.finding.missed) == (3, 1, 1)
    assert scores.labels.cells == 4
    assert scores.labels.confusion["monocyte"] == {"missed": 1}


def test_an_absent_split_is_an_error(table):
    with pytest.raises(UsageError, match="test, train, all"):
        leukoscope.evaluate(table, split="val")

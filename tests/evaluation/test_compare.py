"""A run against manual differentials, and against its reviewers."""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from pytest import approx
from studies import REVIEWER, write_study, write_validation

import leukoscope
from leukoscope.core.detections import Reason
from leukoscope.core.errors import RunFolderError, UsageError
from leukoscope.core.records import Observation
from leukoscope.core.taxonomy import OwnLabel, Role
from leukoscope.evaluation import pages
from leukoscope.store.store import open_store

SEG, LYMPH = "segmented_neutrophil", "lymphocyte"
ODD = "<b>=ward"


def cells(lymphocytes, blasts=0):
    return [LYMPH] * lymphocytes + ["blast"] * blasts + [SEG] * (100 - lymphocytes - blasts)


def write(path, *rows, head="sample,neutrophil,lymphocyte,blast"):
    path.write_text("\n".join([head, *(",".join(map(str, row)) for row in rows)]))
    return path


def ids(folder, name, label):
    return [c.id for c in leukoscope.open_run(folder).samples[name].cells if c.label == label]


def add_a_cell(folder, name):
    with open_store(folder, write=True) as store:
        sample = store.read.sample(name)
        cell = sample.evidence.detections[[0]]
        picture = store.read.picture(int(cell.table["id"][0]))
        cell.table["id"], cell.table["reasons"] = 0, Reason.ADDED_BY_HAND
        store.log.add(sample, Observation(sample.evidence.images[0], cell, [picture]), REVIEWER)


@pytest.fixture
def study(tmp_path, correct, sign):
    """The model doubles lymphocytes, misses the blasts of s3, and sees one in s0 that is none."""
    said = {f"s{n}": cells(16 + 4 * n) for n in range(1, 8)} | {"s0": cells(16, 1), ODD: cells(9)}
    folder = write_study(tmp_path / "run", said)
    for n in range(8):
        labels = dict.fromkeys(ids(folder, f"s{n}", LYMPH)[: 8 + 2 * n], SEG)
        labels |= dict.fromkeys(ids(folder, f"s{n}", "blast"), SEG)
        labels |= dict.fromkeys(ids(folder, f"s{n}", SEG)[: 12 * (n == 3)], "blast")
        correct(folder, labels)
        sign(folder, f"s{n}")
    rows = [(f"s{n}", 92 - 2 * n - 12 * (n == 3), 8 + 2 * n, 12 * (n == 3)) for n in range(8)]
    return folder, write(tmp_path / "manual.csv", *rows, ("<i>gone", 60, 40, 0))


def test_review_turns_a_doubled_share_into_agreement(study):
    result = leukoscope.compare(*study).manual
    before, after = (stage.types[LYMPH] for stage in (result.before_review, result.after_review))
    assert (before.slope.value, before.intercept.value, before.bias.value) == (2, 0, 15)
    assert before.upper_limit.value == approx(15 + 1.96 * np.std(range(8, 24, 2), ddof=1))
    assert (after.slope.value, after.intercept.value, after.bias.value) == (1, 0, 0)
    # 8 against 16, and 10 against 20, of 100 cells each may be chance. 14 against 28 may not.
    assert [pair.sample for pair in before.pairs if pair.within] == ["s1", "s0"]
    assert (before.within, before.within_rumke, after.within, after.within_rumke) == (2, 0, 8, 8)
    assert (result.only_in_run, result.only_in_manual) == ((ODD,), ("<i>gone",))
    assert list(result.after_review.types) == ["neutrophil", LYMPH, "blast"]


def test_abnormal_films_are_found_before_and_after_review(study):
    result = leukoscope.compare(*study).manual
    before, after = (s.abnormal["cells"] for s in (result.before_review, result.after_review))
    assert (before.missed, before.false_alarms) == (("s3",), ("s0",))
    assert (before.sensitivity.value, before.specificity.value) == (0, approx(100 * 6 / 7))
    assert (after.sensitivity.value, after.sensitivity.low) == (100, approx(2.5))
    assert after.specificity.low == approx(100 * 0.025 ** (1 / 7))
    # Under 16% of lymphocytes, or over 79 + 5% of neutrophils, is out of range.
    assert result.before_review.abnormal["shares"].missed == ("s1", "s2", "s3", "s0")


def test_a_false_blast_counts_though_the_lab_has_no_column_for_blasts(study, tmp_path):
    manual = write(tmp_path / "m.csv", ("s0", 92, 8, "no"), head="sample,neut,lymph,abnormal")
    before = leukoscope.compare(study[0], manual).manual.before_review
    assert (
        before.abnormal["cells"].false_alarms == before.abnormal["verdict"].false_alarms == ("s0",)
    )
    assert before.abnormal["cells"].sensitivity is None
    assert (before.types["blast"].slope, before.types["blast"].bias) == (None, None)


def test_added_and_excluded_cells_count_only_after_review(tmp_path, correct):
    folder = write_study(tmp_path / "run", {"a": cells(20)})
    correct(folder, dict.fromkeys(ids(folder, "a", SEG)[:17]))
    add_a_cell(folder, "a")
    result = leukoscope.compare(folder, write(tmp_path / "m.csv", ("a", 75, 25, 0))).manual
    stages = result.before_review, result.after_review
    assert [stage.types[LYMPH].pairs[0].counted for stage in stages] == [20, 25]
    table = leukoscope.compare(folder).reviewers.table
    assert table == {LYMPH: {"(not found)": 1}, "(excluded)": {SEG: 17}}


def test_unfamiliar_and_empty_samples_are_named_and_left_out(tmp_path, sign):
    said = {"odd": cells(30), "none": ["artefact"], "fine": cells(30)}
    folder = write_study(tmp_path / "run", said, reasons={"odd": Reason.BLURRED})
    sign(folder, "odd")
    manual = write(tmp_path / "m.csv", *((name, 70, 30, 0) for name in said))
    done = leukoscope.compare(folder, manual)
    before, after = done.manual.before_review, done.manual.after_review
    assert (list(before.left_out), list(after.left_out)) == (["odd", "none"], ["none"])
    assert (before.types[LYMPH].samples, after.types[LYMPH].samples) == (1, 2)
    assert "before review because it is unfamiliar to the model: odd" in " ".join(done.notices)
    assert after.types["blast"].remark == "Neither method saw any."
    only = leukoscope.compare(folder, write(tmp_path / "m.csv", ("none", 70, 30, 0))).manual
    assert only.after_review.samples == 0


@pytest.mark.parametrize(
    ("model", "year", "told"), [("ours", 2999, True), ("ours", 2000, False), (None, 2999, False)]
)
def test_a_model_that_may_have_learnt_from_the_samples_is_named(study, model, year, told):
    with closing(sqlite3.connect(study[0] / "run.sqlite")) as store, store:
        store.execute("UPDATE run SET model_folder = ?, created = ?", (model, f"{year}-01-01"))
    assert any("flatters" in notice for notice in leukoscope.compare(*study).notices) == told


def test_readers_are_pooled_by_their_cells_and_named_if_they_differ(tmp_path):
    folder = write_study(tmp_path / "run", {"a": cells(30), "b": cells(30)})
    rows = ("a", 80, 20, 0), ("a", 148, 52, 0), ("b", 80, 20, 0), ("b", 40, 60, 0)
    done = leukoscope.compare(folder, write(tmp_path / "m.csv", *rows, head="sample,neut,lym,eos"))
    assert [pair.manual for pair in done.manual.after_review.types[LYMPH].pairs] == [24, 40]
    assert "check the rows of: b." in " ".join(done.notices)


def test_stages_are_not_compared_where_the_model_gives_none(tmp_path):
    folder = write_study(tmp_path / "run", {"a": ["neutrophil"] * 9}, labels=["neutrophil", LYMPH])
    manual = write(tmp_path / "m.csv", ("a", 70, 30), head="sample,seg,band")
    done = leukoscope.compare(folder, manual)
    assert list(done.manual.after_review.types) == ["neutrophil"]
    assert "not compared: segmented neutrophil, band neutrophil" in " ".join(done.notices)


def test_a_label_of_the_users_own_is_compared(tmp_path, correct):
    folder = write_study(tmp_path / "run", {"a": cells(30)})
    with open_store(folder, write=True) as store:
        store.log.declare([OwnLabel("hairy_cell", LYMPH, Role.WHITE_CELL, "#123456")])
    correct(folder, dict.fromkeys(ids(folder, "a", LYMPH)[:10], "hairy_cell"))
    manual = write(tmp_path / "m.csv", ("a", 70, 18, 12), head="sample,neut,lymph,Hairy cells")
    types = leukoscope.compare(folder, manual).manual.after_review.types
    assert (types["hairy_cell"].pairs[0].counted, types[LYMPH].pairs[0].manual) == (10, 30)
    assert leukoscope.compare(folder).reviewers.table == {"hairy_cell": {LYMPH: 10}}


def test_a_runs_own_table_of_samples_agrees_with_it(study):
    leukoscope.report(study[0])
    after = leukoscope.compare(study[0], study[0] / "samples.csv").manual.after_review
    assert after.samples == 9
    assert all(p.manual == approx(p.counted) for own in after.types.values() for p in own.pairs)


def test_the_model_is_compared_with_checked_cells_and_signed_samples(study, correct):
    correct(study[0], {ids(study[0], ODD, SEG)[0]: "band_neutrophil"})
    result = leukoscope.compare(study[0]).reviewers
    assert result.table == {
        SEG: {SEG: 547, LYMPH: 120, "blast": 1},
        "band_neutrophil": {SEG: 1},
        LYMPH: {LYMPH: 120},
        "blast": {SEG: 12},
    }
    assert (result.cells, result.checked, result.checked_agreement.value) == (801, 134, 0)
    assert result.agreement.value == approx(100 * 667 / 801)
    assert result.type_agreement.value == approx(100 * 668 / 801)


def test_the_pictures_of_a_page_are_bounded(study, monkeypatch):
    monkeypatch.setattr(pages, "_PICTURES", 30)
    text = leukoscope.compare(study[0]).page.read_text("utf-8")
    assert (text.count("<img"), text.count("<section")) == (29, 5)


def test_the_command_prints_a_table_or_json(study, run):
    shown = run("compare", *study).stdout
    assert re.search(r"Before review: 8 samples.*Lymphocyte +2.00 .*After review", shown, re.DOTALL)
    assert f"Only in the run, so not compared: {ODD}" in shown
    done = json.loads(run("compare", *study, "--json").stdout, parse_constant=pytest.fail)
    assert done["manual"]["before_review"]["types"][LYMPH]["slope"]["value"] == 2
    assert done["page"] == str(study[0] / "compare-manual.html")
    assert "Answers that stood: 83%" in run("compare", study[0]).stdout


def test_one_sample_is_shown_beside_its_manual_count(study, run, tmp_path):
    shown = run("compare", study[0], write(tmp_path / "one.csv", ("s1", 90, 10, 0))).stdout
    assert re.findall(r"Lymphocyte +([\d.]+) +([\d.]+)", shown) == [
        ("10.0", "20.0"),
        ("10.0", "10.0"),
    ]
    assert "Slope" not in shown


def test_no_file_is_lost_and_nothing_is_made_up(study, tmp_path):
    folder, manual = study
    (folder / "compare-manual.html").write_text("mine")
    for options in (
        {},
        {"out": folder / "compare-manual.html"},
        {"out": manual, "overwrite": True},
    ):
        with pytest.raises(RunFolderError, match=r"exists|\.html"):
            leukoscope.compare(folder, manual, **options)
    assert (folder / "compare-manual.html").read_text() == "mine"
    with pytest.raises(UsageError, match="one CSV file"):
        leukoscope.compare(folder, [manual, manual])
    with pytest.raises(UsageError, match="Nobody has reviewed"):
        leukoscope.compare(write_study(tmp_path / "new", {"a": cells(3)}))


def test_honest_counts_of_a_larger_study_agree(tmp_path):
    after = leukoscope.compare(*write_validation(tmp_path, 30)).manual.after_review
    own = after.types[LYMPH]
    assert own.slope.low < 1 < own.slope.high
    assert own.bias.low < 0 < own.bias.high
    assert own.within >= 27


def test_the_pages_ask_for_nothing_show_names_as_text_and_open_onto_the_cells(study, browser):
    with browser.new_page(viewport={"width": 700, "height": 500}) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(leukoscope.compare(*study).page.as_uri())
        assert page.locator(".plots figure").count() == 3 * 4
        assert "not compared: <i>gone" in page.inner_text(".notices")
        page.emulate_media(media="print")
        assert page.evaluate("document.documentElement.scrollWidth") == 700
        page.emulate_media(media="screen")
        page.goto(leukoscope.compare(study[0]).page.as_uri())
        page.locator(".confusion").get_by_role("link", name="12", exact=True).click()
        assert page.locator(":target img").count() == 12
        assert "Reviewer: blast. Model: segmented neutrophil" in page.inner_text(":target")
    assert len(asked) == 2

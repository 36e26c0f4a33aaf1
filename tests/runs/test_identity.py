"""What people did stays with the patient's images, whatever their folder is called."""

import shutil

import pytest
from PIL import Image

import leukoscope
from leukoscope.imaging.drawn import draw_field


@pytest.fixture
def worked(counted, correct, sign):
    correct(counted, {leukoscope.open_run(counted).cells[0].id: "plasma_cell"})
    leukoscope.report(counted, wbc=55)
    sign(counted, comment="Of the first patient.")
    return counted


def kept(result, name="patient"):
    sample = result.samples[name]
    return sample.counts["plasma_cell"], sample.notes.white_cell_count, len(sample.notes.signatures)


@pytest.mark.parametrize("folder", ["elsewhere/patient", "patient"])
def test_another_patient_of_the_same_name_inherits_nothing(worked, sample, save, tmp_path, folder):
    first = shutil.copytree(sample, tmp_path / "kept" / "patient")
    for seed, name in enumerate(("a.png", "b.png"), 7):
        save(
            draw_field(["monocyte"], seed=seed, width=640, height=480).image,
            tmp_path / folder / name,
        )
    other = leukoscope.count(tmp_path / folder, out=worked, overwrite=True)
    assert kept(other) == (0, None, 0)
    assert "have left the run" in other.notices[0]
    assert "first patient" not in (worked / "report.html").read_text(encoding="utf-8")
    back = leukoscope.count(first, out=worked, overwrite=True)
    assert (kept(back), back.notices) == ((1, 55, 1), ())
    assert back.samples["patient"].signature


def test_a_report_does_not_name_the_patient_whose_run_it_took(sample, save, drawn, tmp_path, sign):
    run = leukoscope.count(sample.rename(tmp_path / "earlier-name"), out=tmp_path / "run").folder
    sign(run, "earlier-name")
    leukoscope.report(run)
    assert "but no red cell or platelet" in (run / "report.html").read_text(encoding="utf-8")
    save(drawn.image[::-1], tmp_path / "later" / "z.png")
    with pytest.raises(leukoscope.LeukoscopeError, match="they leave the run"):
        leukoscope.count(tmp_path / "later", out=run)
    result = leukoscope.count(tmp_path / "later", out=run, overwrite=True)
    assert "earlier-name" in result.notices[0]
    report = (run / "report.html").read_text(encoding="utf-8")
    assert ("left out of this run" in report, "earlier-name" in report) == (True, False)


def test_a_renamed_folder_keeps_its_work_but_must_be_signed_again(worked, sample):
    result = leukoscope.count(sample.rename(sample.with_name("p2")), out=worked, overwrite=True)
    assert (list(result.samples), kept(result, "p2")) == (["p2"], (1, 55, 1))
    assert result.cells[0].image == "p2/a.png"
    assert result.samples["p2"].signature is None


def test_renamed_files_keep_their_corrections(worked, sample):
    for old, new in (("a", "x"), ("b", "a"), ("x", "b")):
        (sample / f"{old}.png").rename(sample / f"{new}.png")
    result = leukoscope.count(sample, out=worked)
    assert [cell.image for cell in result.cells if cell.label == "plasma_cell"] == ["patient/b.png"]
    assert result.samples["patient"].signature


def test_files_that_are_all_saved_again_are_still_the_patients(worked, sample):
    for path in sample.iterdir():
        Image.open(path).save(path, "JPEG", quality=95)
    assert kept(leukoscope.count(sample, out=worked)) == (1, 55, 1)


def test_a_copy_of_the_folder_takes_nothing_from_the_original(worked, sample):
    result = leukoscope.count([shutil.copytree(sample, sample.with_name("a")), sample], out=worked)
    assert (kept(result, "a"), kept(result)) == ((0, None, 0), (1, 55, 1))


def test_arrays_are_known_by_their_pictures(drawn, tmp_path):
    def count(image, **options):
        result = leukoscope.count(image, out=tmp_path, overwrite=True, **options)
        return result.samples["in-memory"].notes.white_cell_count

    count(drawn.image, wbc=55)
    assert count(drawn.image.copy()) == 55
    assert count(drawn.image[::-1].copy()) is None

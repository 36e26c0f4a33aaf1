"""No work is lost, and the page never says that it is saved when it is not."""

import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import leukoscope
from leukoscope.models.model import load_model
from leukoscope.observe.executors.threads import Threads
from leukoscope.review import jobs
from leukoscope.runs.counting import run_job
from leukoscope.store.store import open_store

SAVED = "✓ All changes saved"


def test_changes_made_without_a_connection_outlive_a_reload_and_are_made_once(page):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/api/correct?*", lose_the_answer)
    page.press("4", "5", "6")
    expect(page.saved).to_have_text("3 changes not saved")
    expect(page.banners).to_contain_text(f"{page.sample}: 1 cell to basophil")
    page.click("#open-sign")
    expect(page.locator("#sign-hindrance")).to_contain_text("3 changes that could not be saved")
    page.reload()
    expect(page.saved).to_have_text("3 changes not saved")
    page.unroute_all(behavior="wait")
    expect(page.saved).to_have_text(SAVED)
    expect(page.banners).to_be_empty()
    assert [page.stored().counts[name] for name in ("monocyte", "eosinophil", "basophil")] == [
        1
    ] * 3
    page.press("u", "u", "u")
    expect(page.locator("#state")).to_contain_text("Not reviewed")


def test_a_failed_undo_is_still_of_the_same_change(page, ward, correct):
    page.press("4", "5")
    expect(page.saved).to_have_text(SAVED)
    page.hold("**/api/run?*")
    correct(ward.folder, {int(page.cells("lymphocyte").last.get_attribute("id")[5:]): "basophil"})
    page.press("u")
    expect(page.banners).to_contain_text("undo “1 cell to eosinophil”")
    expect(page.count("basophil")).to_have_text("1")
    page.context.set_offline(True)
    page.press("u")
    expect(page.banners).to_contain_text("Kept, and sent as soon as it can be")
    page.context.set_offline(False)
    expect(page.saved).to_have_text(SAVED)
    assert [page.stored().counts[name] for name in ("monocyte", "eosinophil")] == [1, 0]


def test_a_white_cell_count_is_undone_or_refused_like_any_change(page):
    box = page.locator("#wbc")
    page.press("4")
    expect(page.saved).to_have_text(SAVED)
    box.fill("7,2")
    expect(page.saved).to_have_text("Press Enter to save the number")
    page.press("Enter")
    expect(page.locator("[data-label=monocyte] .absolute")).to_have_text("1.20")
    for text, cause in (("7200", "It cannot be 7200"), ("7,200", "such as 7.2")):
        box.fill(text)
        page.press("Enter")
        expect(page.banners).to_contain_text(cause)
        expect(box).to_have_value("7.2")
        expect(page.saved).to_have_text("1 change not saved")
    page.press("5")
    expect(page.count("eosinophil")).to_have_text("1")
    expect(page.saved).to_have_text("1 change not saved")
    page.button("Dismiss").click()
    page.press("u", "u")
    expect(box).to_have_value("")
    expect(page.saved).to_have_text(SAVED)
    assert page.stored().notes.white_cell_count is None
    assert [page.stored().counts[name] for name in ("monocyte", "eosinophil")] == [1, 0]


def test_a_drop_that_is_cut_short_is_named_and_joins_no_count(page, ward, sample):
    page.route("**/api/file?*b.png*", lambda _: None)
    page.click("#open-new")
    page.fill("#new-name", "Mrs B")
    page.drop(sample / "a.png", sample / "b.png")
    expect(page.banners).to_contain_text("Copying 2 of 2")
    page.reload()
    expect(page.banners).to_contain_text("The drop of Mrs B was cut short")

    (sample / "notes.pdf").write_text("notes")
    page.click("#open-new")
    page.fill("#new-name", "Mrs B")
    page.drop((sample / "b.png").rename(sample / "c.png"), sample / "notes.pdf")
    page.button("Open Mrs B").click()
    expect(page.banners).to_contain_text("such endings: notes.pdf.")
    expect(page.banners).not_to_contain_text("cut short")
    expect(page.locator("#summary")).to_contain_text("4 white cells in 1 image")

    (ward.folder / "dropped-images" / "Mrs B" / "left-over.png").write_text("of an earlier release")
    page.press("0")
    with page.expect_file_chooser() as chooser:
        page.click("#add-images")
    chooser.value.set_files(sample / "a.png")
    expect(page.locator("#summary")).to_contain_text("8 white cells in 2 images")
    expect(page.count("blast")).to_have_text("1")
    kept = ward.folder / "dropped-images" / "Mrs B" / "a.png"
    assert os.stat(kept).st_mode == os.stat(sample / "a.png").st_mode


def test_a_restart_offers_the_run_and_keeps_the_name_and_the_unsaved_changes(counted, serve, tab):
    address, process = serve(counted)
    old = tab(address)
    old.fill("#author", "Dr Ada")
    old.cells("lymphocyte").first.click()
    old.press("4")
    expect(old.saved).to_have_text(SAVED)
    old.evaluate("localStorage.removeItem('author')")
    process.kill()
    process.wait()
    old.press("5", "6")
    expect(old.saved).to_have_text("2 changes not saved")

    new = tab(serve(port=urlsplit(address).port)[0])
    new.button("run").click()
    expect(new.locator("#author")).to_have_value("Dr Ada")
    expect(new.count("basophil")).to_have_text("1")
    expect(old.banners).to_contain_text("Go on in the new page")
    cells = [cell for cell in leukoscope.open_run(counted).cells if cell.reviewed_by == "Dr Ada"]
    assert sorted(cell.label for cell in cells) == ["basophil", "eosinophil", "monocyte"]


def test_a_count_again_that_was_stopped_goes_on_with_every_image(
    sample, tmp_path, correct, serve, tab
):
    def interrupt(*_):
        raise KeyboardInterrupt

    (sample / "broken.png").write_text("no image")
    (sample / "gone.png").write_text("no image")
    folder, model = tmp_path / "run", load_model("pca-gmm")
    last = leukoscope.count(sample, out=folder).cells[-1]
    correct(folder, {last.id: "blast"})
    (sample / "gone.png").unlink()
    for _ in range(2):
        with open_store(folder) as store:
            job = jobs.again(store, model)
        assert len(job.sources) == 4
        with pytest.raises(KeyboardInterrupt):
            run_job(job, folder, Threads(model), interrupt, pictures=False)

    page = tab(serve(folder)[0])
    page.click("#report")
    expect(page.banners).to_contain_text("Go on counting first, then open the report.")
    page.button("Go on counting").click()
    expect(page.locator("#summary")).to_contain_text("in 4 images")
    expect(page.banners).to_be_empty()
    result = leukoscope.open_run(folder)
    assert (result.provenance.finished, result.provenance.model_name) == (True, "pca-gmm")
    assert [image.image for image in result.failures] == ["patient/broken.png", "patient/gone.png"]
    assert [(c.label, c.model_label) for c in result.cells if c.reviewed_at] == [
        ("blast", last.label)
    ]


def test_a_half_typed_number_is_not_saved_by_a_dialog_nor_lost_unasked(page):
    own = {"confusion": {}, "cells": 5, "accuracy": 1}
    scores = {"before": own, "after": own, "verdict": "Adapting helps."}
    page.route("**/api/adapt?*", lambda route: route.fulfill(json=scores))
    release = page.hold("**/api/adapt?*")
    page.click("#adapt")
    page.locator("#wbc").press_sequentially("1")
    release()
    expect(page.locator("#adapt-dialog")).to_be_visible()
    expect(page.saved).to_have_text("Press Enter to save the number")
    page.press("Escape", "2", "Enter")
    expect(page.saved).to_have_text(SAVED)
    assert page.stored().notes.white_cell_count == 12
    page.locator("#wbc").press_sequentially("3")
    with page.expect_event("dialog"):
        page.reload()


def test_a_sample_that_has_opened_is_no_longer_said_not_to(page):
    page.route("**/api/sample?*", lambda route: route.abort(), times=1)
    page.press("]")
    expect(page.banners).to_contain_text("was not opened")
    page.press("]")
    expect(page.name).not_to_have_text(page.sample)
    expect(page.banners).to_be_empty()


def test_a_sample_that_fails_to_open_does_not_look_like_a_clean_result(page):
    page.route("**/api/sample?*", lambda route: route.fulfill(status=500))
    page.reload()
    expect(page.banners).to_contain_text("was not opened")
    expect(page.locator("#flags")).to_be_hidden()
    expect(page.locator("#gallery")).to_be_hidden()

"""The page in a real browser."""

import json
import zipfile

from playwright.sync_api import expect

import leukoscope


def test_drop_count_correct_undo_reload_sign_and_export(serve, tab, sample, tmp_path):
    page = tab(serve()[0])
    page.fill("#first-name", "ward 3")
    page.drop(*sample.iterdir())
    expect(page.count("lymphocyte")).to_have_text("4")

    page.cells("lymphocyte").nth(0).click()
    page.cells("lymphocyte").nth(1).click(modifiers=["Shift"])
    page.press("4")
    expect(page.count("monocyte")).to_have_text("2")
    expect(page.saved).to_contain_text("All changes saved")
    page.cells("lymphocyte").first.drag_to(page.locator("#findings [data-label=blast]"))
    expect(page.count("blast")).to_have_text("1")
    expect(page.locator("#notices")).to_contain_text("1 cell classified as blast")

    page.reload()
    expect(page.count("blast")).to_have_text("1")
    page.press("Control+z")
    expect(page.count("blast")).to_have_text("0")
    expect(page.count("monocyte")).to_have_text("2")

    comment = "<img src=x onerror=alert(1)> fine"
    page.click("#open-sign")
    page.fill("#sign-name", "tester")
    page.fill("#sign-comment", comment)
    page.get_by_role("button", name="Sign", exact=True).click()
    expect(page.locator("#state")).to_contain_text(comment)

    page.click("#open-export")
    with page.expect_download() as download:
        page.click("[data-format=fhir]")
    bundle = json.loads(zipfile.ZipFile(download.value.path()).read("ward 3.json"))
    assert bundle["entry"][0]["resource"]["status"] == "final"
    with page.context.expect_page() as report:
        page.click("#report")
    expect(report.value.locator(".signed")).to_contain_text(comment)
    assert (tmp_path / "leukoscope-run" / "cells.csv").read_text().count(",monocyte,") == 2

    page.bring_to_front()
    page.cells("monocyte").first.click()
    page.press("x")
    for part, words in (("#state", "Reopened"), ("#samples", "reopened")):
        for text in (words, "signed by tester", comment):
            expect(page.locator(part)).to_contain_text(text)
    expect(page.locator("#summary")).to_contain_text("7 white cells")


def test_the_keyboard_alone_is_enough_however_fast_it_is_typed(page):
    expect(page.locator("#gallery")).to_be_focused()
    page.press("Enter", "5", "6", "Shift+ArrowRight", "s", "v")
    expect(page.count("variant_lymphocyte")).to_have_text("1")
    sample = page.stored()
    assert [sample.counts[name] for name in ("eosinophil", "basophil", "smudge")] == [1, 1, 2]
    assert sum(bool(cell.reviewed_at) for cell in sample.cells) == 6

    expect(page.locator("#outlines .current")).to_be_visible()
    page.press("f", "Shift+ArrowDown", "Shift+ArrowDown", "Enter")
    expect(page.locator("#gallery .current")).to_contain_text("added by hand")
    page.press("u")
    expect(page.locator("#gallery .cell", has_text="added by hand")).to_have_count(0)


def test_signing_leads_to_the_cells_that_still_need_a_look(page, ward):
    for x in (90, 250, 410):
        act = {"sample": page.sample, "seen": page.stored().notes.event, "author": "tester"}
        place = {"image": f"{page.sample}/a.jpg", "x": x, "y": 250}
        assert page.request.post(f"{ward.address}api/add", data=act | place).ok
    expect(page.locator("#to-review")).to_have_text("3")
    page.click("#open-sign")
    expect(page.locator("#sign-hindrance")).to_contain_text("3 cells still need a look")
    expect(page.button("Sign")).to_be_hidden()
    page.press("Enter")
    expect(page.locator(".cell")).to_have_count(3)
    release = page.hold("**/api/correct?*")
    page.press("Home", "ArrowRight", "a", "a", "a")
    release()
    page.click("#open-sign")
    page.button("Sign").click()
    expect(page.locator("#samples [aria-current=true]")).to_contain_text("✓ signed")


def test_two_tabs_see_and_keep_each_others_changes(page, ward, tab):
    other = tab(ward.address, page.sample)
    page.press("5")
    expect(other.count("eosinophil")).to_have_text("1")
    other.cells("lymphocyte").first.click()
    other.press("6")
    expect(page.count("basophil")).to_have_text("1")
    page.click("#undo")
    expect(page.count("eosinophil")).to_have_text("0")
    expect(page.count("basophil")).to_have_text("1")


def test_a_click_adds_a_cell_and_a_button_adapts_and_counts_again(sample, serve, tab, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    leukoscope.count(sample.rename(tmp_path / name), out=tmp_path / "run")
    page = tab(serve(tmp_path / "run")[0])
    expect(page.locator("#sample-name")).to_have_text(name)
    expect(page.locator("#outlines .current")).to_be_visible()
    page.click("#zoom-fit")
    page.click("#toggle-add")
    page.locator("#field").click(position={"x": 20, "y": 80})
    expect(page.locator("#gallery .current")).to_contain_text("added by hand")
    page.press("a")
    expect(page.count("artefact")).to_have_text("1")
    for label, key in (("lymphocyte", "p"), ("segmented_neutrophil", "Enter")):
        page.cells(label).first.click()
        page.press("Control+a")
        page.press(key)
        expect(page.count("plasma_cell")).to_have_text("4")
    page.click("#adapt")
    expect(page.locator("#adapt-verdict")).to_contain_text("Adapting helps")
    expect(page.locator("#adapt-scores tr").last).to_contain_text("All9")
    page.click("#count-again")
    expect(page.locator("#footer")).to_contain_text("model adapted-model")
    expect(page.locator("#toggle-add")).to_be_enabled()
    expect(page.banners).to_be_empty()
    again = leukoscope.open_run(tmp_path / "run")
    assert "plasma_cell" in again.provenance.labels
    assert "plasma_cell" not in [cell.model_label for cell in again.cells]
    assert sum(bool(cell.reviewed_at) for cell in again.cells) == 9


def test_a_narrow_window_still_shows_whose_sample_it_is(page):
    page.set_viewport_size({"width": 1000, "height": 620})
    page.name.evaluate("node => node.textContent = 'Lovelace, Ada, 2024-0117'")
    assert page.name.evaluate("node => node.scrollWidth <= node.clientWidth")

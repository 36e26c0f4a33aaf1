"""The page shows what the report does, and needs no change for a new label or a new finding."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

import leukoscope
from leukoscope.core.taxonomy import STANDARD

FINDING = """
from leukoscope.core.findings import Finding, Line, Quantity
from leukoscope.core.table import Table


class Sizes(Table[Line]):
    columns = ("sample", "label", "count", "percent")


def sizes(answers, doubt):
    line = Line(
        sample=answers.evidence.name, label="giant", title="Giant cell", count=3, percent=37.5,
        rounded="37.5", low=8.5, high=75.5, range_low=0, range_high=2, flag="high",
        remark="look twice", loinc=("0000-0",),
    )
    measured = Quantity("Cells measured", 8, "{#}", "0001-8")
    return Finding("Cell sizes", (line,), (measured,), Sizes([line]), ("Sizes are rough.",))
"""


def numbers(text):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]


def export(page, format):
    page.click("#open-export")
    with page.expect_download() as download:
        page.click(f"[data-format={format}]")
    return zipfile.ZipFile(download.value.path())


def test_every_line_flag_remark_and_notice_of_the_report_is_on_the_page(
    sample, tmp_path, correct, serve, tab, save, drawn
):
    folder, other = tmp_path / "run", save(drawn.image[::-1], tmp_path / "other" / "a.png")
    correct(folder, {leukoscope.count(other, out=folder).cells[0].id: "blast"})
    (tmp_path / "lab.toml").write_text("neutrophil = [60, 70]")
    leukoscope.count(sample, out=folder, overwrite=True, ranges=tmp_path / "lab.toml", wbc=2.25)
    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        rules = json.dumps({"possible_blast": 0})
        database.execute("UPDATE run SET rules = ?, drawn = 1, revision = revision + 1", [rules])
    page = tab(serve(folder)[0])
    expect(page.locator("#findings [data-label=neutrophil]")).to_contain_text("▼ Low")
    expect(page.locator("#findings [data-label=blast]")).to_contain_text("+8 possible")
    expect(page.locator("#run-notices")).to_contain_text("the sample other have left the run")

    with page.context.expect_page() as opened:
        page.click("#report")
    report = opened.value
    expect(report.locator(".finding.differential")).to_be_visible()
    assert (
        page.locator("#flags li").all_inner_texts() == report.locator(".flags li").all_inner_texts()
    )
    theirs = report.locator(".finding.differential tr:has(td)").all_inner_texts()
    ours = page.locator("[data-finding=differential] tr:has(td)")
    for line, row in zip(theirs, ours.all(), strict=True):
        own = " ".join(row.locator("td").all_inner_texts()[1:])
        assert sorted(numbers(own)) == sorted(numbers(line))
        assert re.findall(r"[A-Za-z]+", own) == re.findall(r"[A-Za-z]+", line)
    notices = page.locator("#all-notices li:not(#run-notices li)").all_inner_texts()
    *printed, of_the_run = report.locator(".notice").all_inner_texts()
    assert sorted(notices) == sorted(printed)
    assert of_the_run.endswith("The review page names them.")


def test_a_label_is_one_entry_and_a_finding_is_one_module(sample, tmp_path, serve, tab):
    package = shutil.copytree(Path(leukoscope.__file__).parent, tmp_path / "src" / "leukoscope")

    def edit(name, pattern, new):
        text, changes = re.subn(pattern, new, (package / name).read_text("utf-8"), flags=re.M)
        assert changes == 1
        (package / name).write_text(text, "utf-8")

    ids = {name: label.id for name, label in STANDARD.choices.items()} | {
        "hairy_cell": len(STANDARD.choices) + 1
    }
    entry = f'    Label({ids["hairy_cell"]}, "hairy_cell", "#123456"),\n'
    edit("core/taxonomy.py", r'^(?=    Label\(\d+, "monocyte")', entry)
    (package / "interpret" / "sizes.py").write_text(FINDING)
    listing = 'from leukoscope.interpret.sizes import sizes\n\\1"sizes": sizes, '
    edit("interpret/sample.py", r"^(FINDINGS\b.*= \{)", listing)
    env = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONUTF8": "1", "COLUMNS": "120"}

    command = [sys.executable, "-m", "leukoscope", "count", sample, "--out", tmp_path / "run"]
    terminal = subprocess.check_output(command, env=env, encoding="utf-8")
    assert re.search(r"Giant cell +3 +37.5% +8.5 - 75.5 +high, look twice", terminal)

    page = tab(serve("run", env=env)[0])
    expect(page.locator("[data-finding=sizes]")).to_contain_text("Cell sizes")
    row = page.locator("[data-finding=sizes] [data-label=giant] td")
    spans = "8.5\N{EN DASH}75.5", "0\N{EN DASH}2"
    expect(row).to_have_text(["", "Giant cell▲ High, look twice", "3", "37.5%", *spans])
    expect(page.locator("#notices")).to_contain_text("Sizes are rough.")
    page.click("#findings [data-label=hairy_cell] .key")
    expect(page.cells("hairy_cell")).to_have_count(1)
    line = page.locator("[data-finding=differential] [data-label=hairy_cell]")
    expect(line).to_contain_text("12.5%")

    coco = json.loads(export(page, "coco").read("annotations.json"))
    assert {category["name"]: category["id"] for category in coco["categories"]} == ids
    assert [mark["category_id"] for mark in coco["annotations"]].count(ids["hairy_cell"]) == 1
    entries = json.loads(export(page, "fhir").read("patient.json"))["entry"]
    by_code = {own["resource"]["code"]["coding"][0]["code"]: own["resource"] for own in entries}
    assert by_code["0000-0"]["valueQuantity"]["value"] == 37.5

    def linked(name):
        link = page.locator(f"a[href$='{name}']").evaluate("link => link.href")
        return page.request.get(link).text()

    assert linked("sizes.csv") == "sample,label,count,percent\npatient,giant,3,37.5\n"
    assert all(words in linked("report.html") for words in ("Giant cell", "Hairy cell"))

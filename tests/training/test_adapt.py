import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import leukoscope
from leukoscope.core.errors import LeukoscopeError
from leukoscope.core.protocols import Opinion
from leukoscope.imaging.drawn import draw_field
from leukoscope.models.network.cascade import Cascade
from leukoscope.store.log import Author
from leukoscope.store.store import open_store


@pytest.fixture
def renamed(tmp_path, single_cells):
    """Drawn cells under names that the shipped model would never give them."""
    for old, new in (("lymphocyte", "plasma_cell"), ("segmented_neutrophil", "Eosinophils")):
        shutil.copytree(single_cells / old, tmp_path / "data" / new)
    return tmp_path / "data"


def test_it_learns_the_labs_labels_and_keeps_the_others(renamed, drawn, run):
    scores = json.loads(run("adapt", renamed, "--out", "lab", "--json").stdout)
    assert (scores["before"]["accuracy"], scores["after"]["accuracy"]) == (0, 1)
    assert scores["helps"]
    assert "blast" in scores["kept"]
    model = leukoscope.load_model("lab")
    assert set(model.classifier.labels) == {
        *leukoscope.load_model().classifier.labels,
        "plasma_cell",
    }
    labels = sorted(cell.label for cell in leukoscope.count(drawn.image, model=model).cells)
    assert labels == ["eosinophil"] * 2 + ["plasma_cell"] * 2
    assert "Adapting helps" in (model.folder / "CARD.md").read_text(encoding="utf-8")
    assert run("adapt", renamed, "--out", "lab").exit_code == 2


def test_it_says_when_it_does_not_help(single_cells, run):
    assert "does not help" in run("adapt", single_cells, "--out", "lab").stdout


def test_the_scores_before_are_those_of_both_networks(single_cells, monkeypatch):
    def basophils(self, _, outlines):
        return [Opinion(1.0 * (np.array(self.labels) == "basophil")) for _ in outlines]

    monkeypatch.setattr(Cascade, "classify", basophils)
    assert leukoscope.adapt(single_cells).before.accuracy == 0


def test_a_refusal_leaves_no_folder(counted, tmp_path):
    with pytest.raises(leukoscope.LeukoscopeError, match="nobody has checked"):
        leukoscope.adapt(counted, out=tmp_path / "lab")
    assert not (tmp_path / "lab").exists()


def test_the_scores_after_are_of_cells_that_were_held_out(tmp_path, save):
    for seed in range(20):
        field = draw_field(["lymphocyte"], seed=seed, width=160, height=160, centres=[(80, 80)])
        save(field.image, tmp_path / ("monocyte", "basophil")[seed // 10] / f"{seed}.png")
    result = leukoscope.adapt(tmp_path)
    assert result.after.accuracy < 0.8
    assert leukoscope.evaluate(tmp_path, model=result.model).labels.accuracy > 0.8


def test_it_needs_no_pytorch(renamed, tmp_path):
    program = (
        "import sys, leukoscope; leukoscope.adapt(sys.argv[1], out=sys.argv[2])\n"
        "assert not {'torch', 'onnx'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, renamed, tmp_path / "m"], check=True)
    assert "adaptation.npz" in leukoscope.load_model(tmp_path / "m").weights


def correct(table, change, delimiter=","):
    with table.open(encoding="utf-8", newline="") as file:
        rows = [change(row) for row in csv.DictReader(file)]
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("images", ["there", "gone", "replaced"])
def test_a_run_teaches_the_labels_in_its_table(sample, tmp_path, drawn, save, images):
    leukoscope.count(sample, out=tmp_path / "run")
    names = {"lymphocyte": "Monocyte"}
    correct(
        tmp_path / "run" / "cells.csv",
        lambda r: r | {"label": names.get(r["label"], r["label"])},
        ";",
    )
    if images == "gone":
        shutil.rmtree(sample)
    elif images == "replaced":
        save(np.ascontiguousarray(drawn.image[::-1]), sample / "a.png")
    result = leukoscope.adapt(tmp_path / "run")
    assert (result.before.accuracy, result.after.accuracy) == (0.5, 1)
    assert result.model.classifier.adaptation.taught.any() == (images == "there")
    assert "monocyte" in {c.label for c in leukoscope.count(drawn.image, model=result.model).cells}


def test_a_row_that_is_no_cell_of_the_run_is_refused(sample, tmp_path):
    leukoscope.count(sample, out=tmp_path / "run")
    correct(tmp_path / "run" / "cells.csv", lambda row: row | {"cell_id": "c0", "x0": "0"})
    with pytest.raises(LeukoscopeError, match="line 2: the run has no such cell"):
        leukoscope.adapt(tmp_path / "run")


@pytest.mark.parametrize(
    ("part", "model", "cause"),
    [("lymphocyte", "default", "at least 5"), (".", "pca-gmm", "cannot")],
)
def test_too_few_cells_or_another_method_is_refused(single_cells, part, model, cause):
    with pytest.raises(LeukoscopeError, match=cause):
        leukoscope.adapt(single_cells / part, model=model)


def test_blasts_are_still_found_after_adapting_to_mature_cells_alone(data, tmp_path):
    munich = data / "cells" / "munich"
    for label in ("segmented_neutrophil", "lymphocyte", "monocyte", "eosinophil"):
        (tmp_path / label).mkdir()
        for path in sorted((munich / label).iterdir())[:10]:
            shutil.copy(path, tmp_path / label)
    model = leukoscope.adapt(tmp_path).model
    blasts = sorted((munich / "blast").iterdir())[:100]
    before, after = (
        sum(answer.label == "blast" for answer in leukoscope.classify(blasts, model=own))
        for own in ("default", model)
    )
    assert after >= before >= 75


@pytest.mark.parametrize("act", ["nothing", "saved again", "one exclusion"])
def test_a_run_that_nobody_has_labelled_teaches_nothing(counted, act):
    if act == "saved again":
        correct(counted / "cells.csv", dict, ";")
    elif act == "one exclusion":
        with open_store(counted, write=True) as store:
            sample = store.read.sample("patient")
            store.log.correct(sample, {sample.cells[0].id: None}, Author("tester"))
    for _ in ("before the tables are written again", "after"):
        with pytest.raises(LeukoscopeError, match="learns only from people"):
            leukoscope.adapt(counted)
        leukoscope.report(counted)


def test_an_edited_table_teaches_after_it_is_moved_aside_and_again_after_adapting(counted):
    correct(counted / "cells.csv", lambda r: r | {"label": r["label"].replace("lympho", "mono")})
    leukoscope.report(counted)
    first = leukoscope.adapt(counted)
    second = leukoscope.adapt(counted, model=first.model)
    assert (first.before.accuracy, first.helps) == (0.5, True)
    assert (second.before, second.after) == (first.before, first.after)

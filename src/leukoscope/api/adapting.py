"""Adapting a model to one lab."""

import os
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from leukoscope.core.errors import LabelError, UsageError
from leukoscope.core.result import DISCLAIMER
from leukoscope.core.taxonomy import family
from leukoscope.core.version import VERSION
from leukoscope.evaluation.scores import LabelScores
from leukoscope.methods.assembly import NETWORK
from leukoscope.methods.model import (
    CARD,
    MODEL_FILES,
    Model,
    ModelSource,
    load_model,
    make_model,
    save_model,
)
from leukoscope.methods.network.calibrated import CalibratedClassifier
from leukoscope.methods.network.classifier import cell_window
from leukoscope.methods.pca_gmm.morphology import describe_morphology
from leukoscope.pipeline.decision import decide
from leukoscope.pipeline.field import check_pixel_size
from leukoscope.pipeline.parallel import Progress, in_parallel
from leukoscope.runs.folder import STORE, claim_folder
from leukoscope.training.adaptation import Examples, adapted_labels, fit_adaptation
from leukoscope.training.job import StageProgress
from leukoscope.training.lab_cells import LabCell, corrected_cells, labelled_cells

_FOLDS = 5
_FEWEST_CELLS, _MOST_CELLS = 5, 10_000


@dataclass(frozen=True)
class Adapted:
    """An adapted model, and what adapting did for the cells that it was given.

    Attributes
    ----------
    before, after
        The scores of the starting model, and cross-validated scores of the adapted one.
    kept
        The types of which there was no example. The model can still give them.
    """

    model: Model
    before: LabelScores
    after: LabelScores
    kept: tuple[str, ...]

    @property
    def helps(self) -> bool:
        """It gets more cells right, and is no worse on average over the types."""
        before, after = self.before, self.after
        return (
            after.accuracy > before.accuracy and after.balanced_accuracy >= before.balanced_accuracy
        )

    @property
    def verdict(self) -> str:
        """What to make of the scores, in a sentence."""
        if self.helps:
            gain = round((self.after.accuracy - self.before.accuracy) * self.after.cells)
            return f"Adapting helps: {gain} more of {self.after.cells} cells are right."
        if self.before.accuracy == 1:
            return "Adapting does not help: the model already gives every one of these labels."
        return "Adapting does not help on these cells. Keep the old model, or label more cells."


def adapt(
    data: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    model: ModelSource = "default",
    pixel_size_um: float | None = None,
    overwrite: bool = False,
    progress: StageProgress | None = None,
) -> Adapted:
    """Fit a model's classifier to one lab, from a few labelled cells. This needs no PyTorch.

    Parameters
    ----------
    data
        Labelled data, as for :func:`leukoscope.train`, or a run folder whose ``cells.csv`` has
        corrected labels.
    out
        The model folder to write. By default the model is only in memory.
    model
        The model to start from. If it was adapted before, that adaptation is replaced.

    The other parameters are those of :func:`leukoscope.train`.
    """
    check_pixel_size(pixel_size_um)
    start, report = load_model(model), progress or (lambda *_: None)
    if not isinstance(classifier := start.classifier, CalibratedClassifier):
        raise UsageError(
            f"The model {start.manifest.name} cannot be adapted. Start from 'default'."
        )
    if out is not None:
        claim_folder(Path(out), overwrite=overwrite, names=MODEL_FILES)
    cells = _read(Path(data), start, pixel_size_um, partial(report, "cells"))
    examples = _describe(cells, classifier, partial(report, "describing"))
    labels = adapted_labels(classifier.head, examples.labels.tolist())

    def fitted(rows: np.ndarray) -> CalibratedClassifier:
        adaptation = fit_adaptation(classifier.head, labels, examples[rows])
        return replace(classifier, labels=labels, adaptation=adaptation)

    folds = _folds(cells)
    pairs = (_pairs(fitted(folds != n), examples[folds == n]) for n in np.unique(folds))
    after = LabelScores.of(pair for fold in pairs for pair in fold)
    adaptation = fit_adaptation(classifier.head, labels, examples)
    record = {
        **start.manifest.training,
        "leukoscope_version": VERSION,
        "start": start.manifest.name,
    }
    adapted = make_model(
        "adapted" if out is None else Path(out).resolve().name,
        NETWORK,
        {**start.weights, "adaptation.npz": adaptation.to_npz()},
        labels,
        record | {"adapted_cells": len(cells)},
    )
    kept = tuple(dict.fromkeys(family(n) for n in labels if family(n) not in after.recall))
    result = Adapted(adapted, LabelScores.of(_pairs(classifier, examples)), after, kept)
    if out is None:
        return result
    save_model(adapted, Path(out))
    Path(out, CARD).write_text(_card(result), encoding="utf-8")
    return replace(result, model=replace(adapted, folder=Path(out)))


def _read(data: Path, start: Model, pixel_size_um: float | None, report: Progress) -> list[LabCell]:
    if (data / STORE).is_file():
        found = corrected_cells(data, report)
    else:
        found = labelled_cells(data, start, pixel_size_um, report)
    cells = list(islice(found, _MOST_CELLS + 1))
    if len(cells) > _MOST_CELLS:
        raise LabelError(
            f"{data}: over the limit of {_MOST_CELLS:,} cells. With so many, use train."
        )
    if len(cells) < _FEWEST_CELLS:
        raise LabelError(
            f"{data}: adapting needs at least {_FEWEST_CELLS} typed cells, not {len(cells)}. "
            "Ten of each common type is a good start."
        )
    return cells


def _describe(cells: list[LabCell], classifier: CalibratedClassifier, report: Progress) -> Examples:
    def describe(cell: LabCell) -> tuple[np.ndarray, np.ndarray]:
        window = cell_window(cell.cutout.as_field(), cell.cutout.outline())
        return classifier.all_views(window)[0], describe_morphology(cell.cutout)

    embeddings, shapes = map(
        np.array, zip(*in_parallel(describe, cells, progress=report), strict=True)
    )
    sharp = not any(cell.from_thumbnail for cell in cells)
    return Examples(np.array([cell.label for cell in cells]), embeddings, shapes if sharp else None)


def _folds(cells: list[LabCell]) -> np.ndarray:
    """Deal whole groups out in the order of their types, or single cells if the groups are few."""
    grouped = len({cell.group for cell in cells}) >= _FOLDS
    units = [cell.group if grouped else index for index, cell in enumerate(cells)]
    types = {unit: family(cell.label) for unit, cell in zip(units, cells, strict=True)}
    dealt = {
        unit: place % _FOLDS for place, unit in enumerate(sorted(types, key=types.__getitem__))
    }
    return np.array([dealt[unit] for unit in units])


def _pairs(classifier: CalibratedClassifier, examples: Examples) -> list[tuple[str, str]]:
    rows = classifier.judge(examples.embeddings, examples.shapes)[0].tolist()
    answers = (decide(dict(zip(classifier.labels, row, strict=True))) for row in rows)
    return list(zip(examples.labels.tolist(), answers, strict=True))


def _card(result: Adapted) -> str:
    manifest = result.model.manifest
    rows = (
        f"| {name} | {sum(result.after.confusion[name].values())} "
        f"| {100 * result.before.recall[name]:.1f} | {100 * recall:.1f} |"
        for name, recall in result.after.recall.items()
    )
    lines = [
        f"# Model card: {manifest.name}\n",
        f"{DISCLAIMER}\n",
        f"Made by `leukoscope adapt` from `{manifest.training['start']}`, whose card also "
        "applies. It is for the microscope, camera and stain that its cells came from.\n",
        f"{result.verdict} The scores after are cross-validated in {_FOLDS} folds.\n",
        "| type | cells | recall before, % | after, % |\n|---|---|---|---|",
        *rows,
        f"\nKept without an example: {', '.join(result.kept) or 'none'}.",
    ]
    return "\n".join(lines) + "\n"

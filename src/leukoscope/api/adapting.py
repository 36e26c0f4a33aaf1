"""Adapting a model to one lab."""

import os
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from threadpoolctl import threadpool_limits

from leukoscope.api.given import read_given_labels, taxonomy_in
from leukoscope.core.errors import LabelError, UsageError
from leukoscope.core.taxonomy import SLIVER, UNCLEAR, family
from leukoscope.core.version import VERSION
from leukoscope.models.assembly import NETWORK
from leukoscope.models.model import (
    CARD,
    MODEL_FILES,
    Model,
    ModelSource,
    load_model,
    make_model,
    save_model,
)
from leukoscope.models.network.calibrated import CalibratedClassifier, strongest
from leukoscope.observe.executors.threads import Progress
from leukoscope.observe.scale import check_pixel_size
from leukoscope.runs.folder import claim_folder
from leukoscope.sources.folders import STORE
from leukoscope.training.adapt.fitting import adapted_labels, fit_adaptation
from leukoscope.training.adapt.lab_cells import LabCell, labelled_cells
from leukoscope.training.adapt.reviewed import corrected_cells
from leukoscope.training.adapt.scoring import (
    Adapted,
    adapted_card,
    describe_examples,
    scores_after,
    scores_before,
)
from leukoscope.training.spec import StageProgress

_FEWEST_CELLS, _MOST_CELLS = 5, 10_000


def adapt(
    data: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    model: ModelSource = "default",
    labels: str | os.PathLike[str] | None = None,
    pixel_size_um: float | None = None,
    overwrite: bool = False,
    progress: StageProgress | None = None,
) -> Adapted:
    """Fit a model's classifier to one lab, from a few labelled cells. This needs no PyTorch.

    Parameters
    ----------
    data
        Labelled data, as for :func:`leukoscope.train`, or a reviewed run folder.
    out
        The model folder to write. By default the model is only in memory.
    model
        The model to start from. If it was adapted before, that adaptation is replaced.
    labels
        A CSV file of your own labels. Those of a run folder are known without it.

    The other parameters are those of :func:`leukoscope.train`.
    """
    check_pixel_size(pixel_size_um)
    start, report = load_model(model), progress or (lambda *_: None)
    start = start.knowing((*taxonomy_in(data).own, *read_given_labels(labels)))
    taxonomy = start.taxonomy
    if not start.classifier.embeds:
        raise UsageError(
            f"The model {start.manifest.name} cannot be adapted. Start from 'default'."
        )
    if out is not None:
        new = not os.path.lexists(out)
        claim_folder(Path(out), overwrite=overwrite, names=MODEL_FILES)
        if new:  # a refusal is to leave nothing that looks like a model
            Path(out).rmdir()
    cells = _read(Path(data), start, pixel_size_um, partial(report, "cells"))
    classifier = CalibratedClassifier.from_weights(
        start.weights, start.classifier.labels, strongest(start.weights)
    )
    examples = describe_examples(cells, classifier, partial(report, "describing"))
    before = scores_before(start, classifier.head, cells)
    names = adapted_labels(classifier.head, examples.labels.tolist(), taxonomy)

    with threadpool_limits(1):  # on matrices this small, threads only wait for each other
        after = scores_after(classifier, names, cells, examples, taxonomy)
        adaptation = fit_adaptation(classifier.head, names, examples, taxonomy)
    record = {
        **start.manifest.training,
        "leukoscope_version": VERSION,
        "start": start.manifest.name,
    }
    adapted = make_model(
        "adapted" if out is None else Path(out).resolve().name,
        NETWORK,
        {**start.weights, "adaptation.npz": adaptation.to_npz()},
        names,
        record | {"adapted_cells": len(cells)},
        [label for label in taxonomy.own if label.name in names],
    )
    kept = tuple(dict.fromkeys(family(n) for n in names if family(n) not in after.recall))
    result = Adapted(adapted, before, after, kept)
    if out is None:
        return result
    card = {CARD: adapted_card(result).encode()}
    return replace(result, model=save_model(adapted, Path(out), card))


def _read(data: Path, start: Model, pixel_size_um: float | None, report: Progress) -> list[LabCell]:
    if (data / STORE).is_file():
        found = corrected_cells(data, start.taxonomy, report)
    else:
        found = labelled_cells(data, start, pixel_size_um, report)
    # These say that a cell has no type. A model that gave them would drop cells unseen.
    typed = (cell for cell in found if cell.label not in (SLIVER, UNCLEAR))
    cells = list(islice(typed, _MOST_CELLS + 1))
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

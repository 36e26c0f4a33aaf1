"""``train --method network``: the ruler, the finder and the classifier in turn."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import nn

from leukoscope.core.version import VERSION
from leukoscope.methods.model import CARD, PARTS, Model, load_model, save_model
from leukoscope.methods.network.classifier import WINDOW_PX
from leukoscope.methods.network.ruler import PATCH_PX
from leukoscope.training.card import write_card
from leukoscope.training.classifier_task import ClassifierTask, output_labels
from leukoscope.training.composer import Composer
from leukoscope.training.corpus import Corpus
from leukoscope.training.finder_task import FinderTask
from leukoscope.training.loop import Schedule, Task, fit
from leukoscope.training.networks import ClassifierNet, FinderNet, RulerNet
from leukoscope.training.recipe import Recipe
from leukoscope.training.ruler_task import RulerTask
from leukoscope.training.tiles import prepare_tiles
from leukoscope.training.weights import load_state, state_from_onnx, to_onnx

_LEARNING_RATES = {"ruler": 4e-3, "finder": 4e-3, "classifier": 1.5e-3}
_FINE_TUNING_RATE = 3e-4
_WORK = ".training"

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Workshop:
    """Trains one network at a time, with checkpoints in ``folder``."""

    folder: Path
    composer: Composer
    recipe: Recipe
    start: Model | None
    seed: int

    @classmethod
    def prepare(
        cls,
        corpus: Corpus,
        out: Path,
        start: Model | None,
        seed: int,
        progress: Progress,
    ) -> "Workshop":
        """Cut and outline the cells, or take them up from an interrupted run on the same data."""
        folder = out / _WORK / _key(corpus.fingerprint(), start and start.manifest.digest)
        folder.mkdir(parents=True, exist_ok=True)
        tiles = prepare_tiles(corpus.cuttings(start, partial(progress, "cells")), folder)
        composer = Composer(tiles, corpus.scenes(start), seed=seed)
        return cls(folder, composer, corpus.recipe, start, seed)

    def train(self, part: str, progress: Progress) -> bytes:
        """Train one of ``PARTS`` and return its graph."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            task, net = self._build(part)
        rate = _FINE_TUNING_RATE if self.start else _LEARNING_RATES[part]
        schedule = Schedule(self.recipe.steps[part], rate, self.seed)
        key = _key(schedule, self.recipe.weights if part == "classifier" else None)
        checkpoint = self.folder / f"{part}-{key}.safetensors"
        fit(net, task, schedule, checkpoint, partial(progress, part))
        size = WINDOW_PX if part == "classifier" else PATCH_PX
        return to_onnx(net, size=size, softmax=part != "finder")

    def _build(self, part: str) -> tuple[Task, nn.Module]:
        state = state_from_onnx(self.start.graph(part)) if self.start else None
        task: Task
        net: nn.Module
        if part == "ruler":
            task, net = RulerTask(self.composer, seed=self.seed), RulerNet()
        elif part == "finder":
            task, net = FinderTask(self.composer), FinderNet()
        else:
            task = ClassifierTask(self.composer, self.recipe.weights)
            net = ClassifierNet(len(task.labels), imagenet=self.start is None)
            if self.start and state:
                state |= net.inherited_head(state, self.start.classifier.labels, task.labels)
        if state:
            load_state(net, state)
        return task, net


def _key(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]


def train_network(
    corpus: Corpus, out: Path, *, start: Model | None, seed: int, progress: Progress
) -> Model:
    """Train the networks that the recipe has steps for, copy the rest from ``start``, and save."""
    steps = corpus.recipe.steps
    workshop = Workshop.prepare(corpus, out, start, seed, progress)
    graphs = {part: start.graph(part) for part in PARTS} if start else {}
    graphs |= {part: workshop.train(part, progress) for part in steps}
    if start and "classifier" not in steps:
        labels = start.classifier.labels
    else:
        labels = output_labels(corpus.label_counts())
    record = {
        "leukoscope_version": VERSION,
        "start": start.manifest.name if start else None,
        "seed": seed,
        "steps": dict(steps),
    }
    save_model(out, graphs, labels, record)
    model = load_model(out)
    write_card(out / CARD, model, corpus, partial(progress, "scores"))
    del workshop  # its tiles map files, which Windows cannot remove while they are open
    shutil.rmtree(out / _WORK, ignore_errors=True)
    return model

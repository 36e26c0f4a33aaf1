"""``train --method network``: the ruler, the finder and the classifier in turn."""

from functools import partial

import torch
from torch import nn

from leukoscope.methods.network.classifier import WINDOW_PX
from leukoscope.methods.network.ruler import PATCH_PX
from leukoscope.training.classifier_task import ClassifierTask
from leukoscope.training.composer import Composer
from leukoscope.training.cutting import make_scenes
from leukoscope.training.finder_task import FinderTask
from leukoscope.training.job import Fitted, Job, settings_key
from leukoscope.training.loop import Schedule, Task, fit
from leukoscope.training.networks import ClassifierNet, FinderNet, RulerNet
from leukoscope.training.ruler_task import RulerTask
from leukoscope.training.targets import Targets, label_targets
from leukoscope.training.tiles import Tiles
from leukoscope.training.weights import inherited_head, load_state, state_from_onnx, to_onnx

_LEARNING_RATES = {"ruler": 4e-3, "finder": 4e-3, "classifier": 1.5e-3}
_FINE_TUNING_RATE = 3e-4
_IMAGENET = "timm's ImageNet weights of MobileNetV4-Conv-Small (Apache-2.0)"
_LIMITS = (
    "Nucleus masks, and cell masks where the data has none, are model-labelled from colour.",
    "The `artefact` class is learnt from drawn debris and from red cells.",
)


def train_network(job: Job, tiles: Tiles) -> Fitted:
    """Train the networks that the recipe has steps for, and copy the rest from the start."""
    recipe = job.corpus.recipe
    composer = Composer(tiles, make_scenes(job.corpus, job.measurer), seed=job.seed)
    targets = label_targets(tiles, recipe.weights, artefacts=True)
    trained = {f"{part}.onnx": train_part(part, job, composer, targets) for part in recipe.steps}
    origin = f"the model `{job.start.manifest.name}`, whose card also applies"
    if recipe.from_scratch:
        origin = f"random weights, and for the classifier from {_IMAGENET}"
    return Fitted(
        {**job.start.weights, **trained},
        targets.labels if "classifier" in recipe.steps else job.start.classifier.labels,
        {"steps": dict(recipe.steps)},
        f"It started from {origin}.",
        _LIMITS,
    )


def train_part(part: str, job: Job, composer: Composer, targets: Targets) -> bytes:
    """Train one network and return its graph."""
    recipe = job.corpus.recipe
    inherit = job.inherit if part == "classifier" else not recipe.from_scratch
    task: Task
    net: nn.Module
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(job.seed)
        if part == "ruler":
            task, net = RulerTask(composer, seed=job.seed), RulerNet()
        elif part == "finder":
            task, net = FinderTask(composer), FinderNet()
        else:
            task = ClassifierTask(composer, targets)
            net = ClassifierNet(len(targets.labels), imagenet=not inherit)
    if inherit:
        state = state_from_onnx(job.start.weights[f"{part}.onnx"])
        if part == "classifier":
            old = job.start.classifier.labels
            state |= inherited_head(net, "backbone.classifier", state, old, targets.labels)
        load_state(net, state)
    rate = _FINE_TUNING_RATE if inherit else _LEARNING_RATES[part]
    schedule = Schedule(recipe.steps[part], rate, job.seed)
    key = settings_key(schedule, recipe.weights if part == "classifier" else None)
    checkpoint = job.folder / f"{part}-{key}.safetensors"
    fit(net, task, schedule, checkpoint, partial(job.progress, part))
    size = WINDOW_PX if part == "classifier" else PATCH_PX
    return to_onnx(net, size=size, softmax=part != "finder")

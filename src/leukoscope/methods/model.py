"""Model folders: a manifest, the weights that it lists with their hashes, and a card."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeAlias

from leukoscope.core.errors import ModelError
from leukoscope.core.protocols import Classifier, Finder
from leukoscope.core.taxonomy import LABELS
from leukoscope.methods.network.classifier import NetworkClassifier
from leukoscope.methods.network.finder import NetworkFinder
from leukoscope.methods.network.ruler import Ruler
from leukoscope.methods.network.session import Network

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CARD = "CARD.md"
PARTS = ("ruler", "finder", "classifier")

_SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Manifest:
    """The contents of ``manifest.json``.

    Attributes
    ----------
    sha256
        The hash of each weights file, by its name.
    training
        The settings that made the model. They are a record; loading does not use them.
    """

    name: str
    method: str
    labels: Sequence[str]
    sha256: Mapping[str, str]
    training: Mapping[str, object]
    format_version: int = FORMAT_VERSION

    @property
    def digest(self) -> str:
        """One hash for all the weights."""
        return hashlib.sha256("".join(sorted(self.sha256.values())).encode()).hexdigest()


@dataclass(frozen=True)
class Model:
    """A loaded model."""

    folder: Path
    manifest: Manifest = field(repr=False)
    ruler: Ruler = field(repr=False)
    finder: Finder = field(repr=False)
    classifier: Classifier = field(repr=False)

    def graph(self, part: str) -> bytes:
        """Return the ONNX graph of one of ``PARTS``."""
        return _checked_graph(self.folder, self.manifest, part)


ModelSource: TypeAlias = Model | str | os.PathLike[str]


def load_model(model: ModelSource = "default") -> Model:
    """Load a shipped model by name, or a model folder by path, and check its hashes.

    Raises
    ------
    ModelError
        If there is no such model, or it is damaged or from a later release.
    """
    if isinstance(model, Model):
        return model
    shipped = sorted(path.parent.name for path in _SHIPPED.glob(f"*/{MANIFEST}"))
    if isinstance(model, str) and model in shipped:
        return _load_shipped(model)
    if not Path(model, MANIFEST).is_file():
        raise ModelError(
            f"Unknown model {os.fspath(model)!r}. Give a shipped model ({', '.join(shipped)}) "
            f"or a folder that holds {MANIFEST}."
        )
    return _load(Path(model))


@cache
def _load_shipped(name: str) -> Model:
    return _load(_SHIPPED / name)


def _load(folder: Path) -> Model:
    manifest = _read_manifest(folder / MANIFEST)
    ruler, finder, classifier = (Network(_checked_graph(folder, manifest, part)) for part in PARTS)
    return Model(
        folder,
        manifest,
        Ruler(ruler),
        NetworkFinder(finder),
        NetworkClassifier(classifier, manifest.labels),
    )


def _read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION or content["method"] != "network":
            raise ModelError(f"{path.parent} was made by a later Leukoscope. Upgrade to use it.")
        manifest = Manifest(**content)
        if unknown := set(manifest.labels) - LABELS.keys():
            raise ValueError(f"unknown labels {sorted(unknown)}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged ({error}). Restore it from a copy.") from error
    return manifest


def _checked_graph(folder: Path, manifest: Manifest, part: str) -> bytes:
    path = folder / f"{part}.onnx"
    try:
        graph = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Restore it from a copy.") from error
    if hashlib.sha256(graph).hexdigest() != manifest.sha256.get(path.name):
        raise ModelError(f"{path} does not match the hash in its manifest. Restore it from a copy.")
    return graph


def save_model(
    folder: Path, graphs: Mapping[str, bytes], labels: Sequence[str], training: Mapping[str, object]
) -> None:
    """Write the graph of each of ``PARTS``, and last the manifest that makes them a model."""
    folder.mkdir(parents=True, exist_ok=True)
    hashes = {}
    for part in PARTS:
        (folder / f"{part}.onnx").write_bytes(graphs[part])
        hashes[f"{part}.onnx"] = hashlib.sha256(graphs[part]).hexdigest()
    manifest = Manifest(folder.resolve().name, "network", list(labels), hashes, training)
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=2) + "\n")

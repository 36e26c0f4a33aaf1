"""Each method's weights files, and the ruler, finder and classifier that they make."""

import json
from collections.abc import Mapping, Sequence

from leukoscope.core.protocols import Classifier, Finder
from leukoscope.models.film.finder import RedFinder
from leukoscope.models.film.shapes import ShapeClassifier
from leukoscope.models.graph import Network
from leukoscope.models.jo_lcnn.finder import EllipsoidFinder
from leukoscope.models.network.calibrated import FILES, CalibratedClassifier, strongest
from leukoscope.models.network.cascade import Cascade
from leukoscope.models.network.classifier import NetworkClassifier
from leukoscope.models.network.finder import NetworkFinder
from leukoscope.models.network.ruler import Ruler
from leukoscope.models.pca_gmm.classifier import MixtureClassifier, PcaGmm

METHODS = NETWORK, PCA_GMM, JO_LCNN = ("network", "pca-gmm", "jo-lcnn")
#: The networks for red cells and platelets, by their names in a recipe.
FILM = ("red_finder", "shapes")
#: Every file that some method keeps.
WEIGHTS = (
    "ruler.onnx",
    "finder.onnx",
    "finder.json",
    "classifier.json",
    "classifier.npz",
    "adaptation.npz",
    *FILES["classifier"],
    *FILES["large"],
    *(f"{part}.onnx" for part in FILM),
)


def assemble(
    weights: Mapping[str, bytes], labels: Sequence[str]
) -> tuple[Ruler, Finder, Classifier, RedFinder | None, ShapeClassifier | None]:
    """Make the parts of a model, each of the kind that its files describe."""
    red_finder, shapes = (weights.get(f"{part}.onnx") for part in FILM)
    return (
        Ruler(Network(weights["ruler.onnx"])),
        _finder(weights),
        classifier_of(weights, labels),
        RedFinder(Network(red_finder, sizes_vary=True)) if red_finder else None,
        ShapeClassifier(Network(shapes, sizes_vary=True)) if shapes else None,
    )


def _finder(weights: Mapping[str, bytes]) -> Finder:
    if "finder.json" in weights:
        return EllipsoidFinder.from_json(weights["finder.json"])
    return NetworkFinder(Network(weights["finder.onnx"], sizes_vary=True))


def classifier_of(weights: Mapping[str, bytes], labels: Sequence[str]) -> Classifier:
    """Make the classifier of white cells from a model's files."""
    if "classifier.npz" in weights:
        return MixtureClassifier(PcaGmm.from_npz(weights["classifier.npz"]), labels)
    if "classifier.json" in weights:
        window = json.loads(weights["classifier.json"])
        return NetworkClassifier(Network(weights["classifier.onnx"]), labels, **window)
    best = CalibratedClassifier.from_weights(weights, labels, strongest(weights))
    # The small network knows nothing of what the large one has learnt of a lab.
    if not best.large or best.adaptation:
        return best
    return Cascade(CalibratedClassifier.from_weights(weights, labels, "classifier"), best)

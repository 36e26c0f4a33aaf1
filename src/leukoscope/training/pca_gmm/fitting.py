"""``train --method pca-gmm``."""

from functools import partial

from leukoscope.core.taxonomy import LEUKOCYTE
from leukoscope.training.job import Fitted, Job
from leukoscope.training.pca_gmm.estimator import PCAGMMClassifier
from leukoscope.training.targets import finest_labels
from leukoscope.training.tiles import Tiles

_LIMITS = (
    "The posteriors of Gaussians are extreme, so most wrong answers are given with confidence.",
    "The classes' priors are their shares in the training data.",
    "Where the data has no label images, cells and nuclei are model-labelled by the finder.",
)


def train_pca_gmm(job: Job, tiles: Tiles) -> Fitted:
    """Fit the classifier, and copy the ruler and the finder from the start."""
    settings = job.corpus.recipe.settings
    typed = [index for index, tile in tiles if tile.label != LEUKOCYTE]
    labels = [tiles.facts[index].label for index in typed]
    estimator = PCAGMMClassifier(**settings, random_state=job.seed).fit_with(
        [tiles.cutouts[index] for index in typed],
        labels,
        job.start,
        partial(job.progress, "descriptors"),
    )
    borrowed = {name: job.start.weights[name] for name in ("ruler.onnx", "finder.onnx")}
    return Fitted(
        {**borrowed, "classifier.npz": estimator.fitted_.to_npz()},
        finest_labels(labels),
        {"settings": dict(settings)},
        f"Its ruler and finder are those of the model `{job.start.manifest.name}`, whose card "
        "also applies.",
        _LIMITS,
    )

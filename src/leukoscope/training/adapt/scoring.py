"""What adapting did for a lab's cells: cross-validated scores, a verdict and a card."""

from dataclasses import dataclass, replace

import numpy as np

from leukoscope.core.arrays import Array
from leukoscope.core.detections import by_id
from leukoscope.core.taxonomy import Taxonomy, family
from leukoscope.core.version import DISCLAIMER
from leukoscope.evaluation.scores import LabelScores
from leukoscope.interpret.decision import decide
from leukoscope.models.assembly import classifier_of
from leukoscope.models.model import Model
from leukoscope.models.network.calibrated import CalibratedClassifier
from leukoscope.models.network.head import Head
from leukoscope.models.pca_gmm.morphology import describe_morphology
from leukoscope.observe.executors.threads import Progress, in_parallel
from leukoscope.training.adapt.fitting import Examples, fit_adaptation
from leukoscope.training.adapt.lab_cells import LabCell

FOLDS = 5


@dataclass(frozen=True)
class Adapted:
    """An adapted model, and what adapting did for the cells that it was given.

    Attributes
    ----------
    before, after
        The scores of the starting model less any earlier adaptation, and cross-validated scores of
        the adapted one.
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


def scores_before(start: Model, head: Head, cells: list[LabCell]) -> LabelScores:
    """Score the answers that ``start`` gives in a count, with both networks if it has two.

    An earlier adaptation may have been fitted to these very cells, so it is taken off.
    """
    weights = {name: own for name, own in start.weights.items() if name != "adaptation.npz"}
    classifier = classifier_of(weights, head.labels.tolist())

    def judge(cell: LabCell) -> Array:
        return classifier.classify(cell.cutout.as_field(), [cell.cutout.outline()])[0].probabilities

    answers = _answers(np.array(list(in_parallel(judge, cells))), classifier.labels, start.taxonomy)
    return LabelScores.of(zip((cell.label for cell in cells), answers, strict=True))


def scores_after(
    classifier: CalibratedClassifier,
    labels: tuple[str, ...],
    cells: list[LabCell],
    examples: Examples,
    taxonomy: Taxonomy,
) -> LabelScores:
    """Score a new adaptation by cross-validation."""
    folds, pairs = _folds(cells), list[tuple[str, str]]()
    for fold in np.unique(folds):
        adaptation = fit_adaptation(classifier.head, labels, examples[folds != fold], taxonomy)
        fitted = replace(classifier, labels=labels, adaptation=adaptation)
        held_out = examples[folds == fold]
        answers = _answers(fitted.judge(held_out.embeddings, held_out.shapes)[0], labels, taxonomy)
        pairs += zip(held_out.labels.tolist(), answers, strict=True)
    return LabelScores.of(pairs)


def describe_examples(
    cells: list[LabCell], classifier: CalibratedClassifier, report: Progress
) -> Examples:
    """Return what adapting needs to know of each cell."""

    def describe(cell: LabCell) -> tuple[np.ndarray, np.ndarray]:
        window = classifier.window(cell.cutout.as_field(), cell.cutout.outline())
        return classifier.embed(window)[0], describe_morphology(cell.cutout)

    embeddings, shapes = map(
        np.array, zip(*in_parallel(describe, cells, progress=report), strict=True)
    )
    sharp = not any(cell.from_thumbnail for cell in cells)
    return Examples(np.array([cell.label for cell in cells]), embeddings, shapes if sharp else None)


def _folds(cells: list[LabCell]) -> np.ndarray:
    """Deal whole groups out in the order of their types, or single cells if the groups are few."""
    # Not StratifiedGroupKFold: importing scikit-learn adds 0.8 s to the 1.7 s that 32 cells take.
    grouped = len({cell.group for cell in cells}) >= FOLDS
    units = [cell.group if grouped else index for index, cell in enumerate(cells)]
    types = {unit: family(cell.label) for unit, cell in zip(units, cells, strict=True)}
    dealt = {unit: place % FOLDS for place, unit in enumerate(sorted(types, key=types.__getitem__))}
    return np.array([dealt[unit] for unit in units])


def _answers(probabilities: Array, labels: tuple[str, ...], taxonomy: Taxonomy) -> list[str]:
    ids = decide(by_id(taxonomy, labels, probabilities), taxonomy)
    return [taxonomy.names[number] for number in ids]


def adapted_card(result: Adapted) -> str:
    """Return the card of an adapted model."""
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
        f"{result.verdict} The scores after are cross-validated in {FOLDS} folds.\n",
        "| type | cells | recall before, % | after, % |\n|---|---|---|---|",
        *rows,
        f"\nKept without an example: {', '.join(result.kept) or 'none'}.",
    ]
    return "\n".join(lines) + "\n"

"""Score a model that never saw Raabin or Munich, and fit the default recipe's temperatures.

leukoscope train "$LEUKOSCOPE_DATA" --recipe recipes/left-out.toml --out left-out
python experiments/left_out.py left-out
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from leukoscope import evaluate, load_model
from leukoscope.core.taxonomy import family
from leukoscope.io.images import read_image
from leukoscope.io.labelled import read_labelled
from leukoscope.methods.network.classifier import cell_window
from leukoscope.pipeline.parallel import in_parallel
from leukoscope.pipeline.single import locate_cell

CELLS = Path(os.environ["LEUKOSCOPE_DATA"], "cells")


def fit_temperatures(folder: str) -> np.ndarray:
    """Fit on the val splits of a lab that the model saw and the two that it did not, equally."""
    model, cells = load_model(folder), read_labelled(CELLS)
    classifier, labs = model.classifier, []

    def embed(cell):
        return classifier.all_views(cell_window(*locate_cell(read_image(cell.path), model)))[0]

    for lab in ("barcelona", "raabin", "munich"):
        own = [cell for cell in cells if (cell.lab, cell.split) == (lab, "val")]
        right = [[family(name) == family(c.label) for name in classifier.labels] for c in own]
        labs.append((np.array(list(in_parallel(embed, own))), np.array(right)))

    def loss(logs):
        trial = replace(classifier, head=replace(classifier.head, temperatures=np.exp(logs)))
        return sum(-np.log((trial.judge(x, None)[0] * right).sum(1)).mean() for x, right in labs)

    return np.exp(minimize(loss, [0, 0], method="Powell").x)


def main(folder: str) -> None:
    """Print the figures."""
    print("Temperatures:", fit_temperatures(folder).round(2))
    raabin, munich = (evaluate(CELLS, model=folder, lab=lab) for lab in ("raabin", "munich"))
    low, high = raabin.intervals["five_class_balanced_accuracy"]
    print(
        f"Raabin test: {raabin.labels.five_class_balanced_accuracy:.1%} ({low:.1%} to {high:.1%})"
    )
    print("  Recalls:", {name: round(share, 3) for name, share in raabin.labels.recall.items()})
    blasts = sum(row.get("blast", 0) for row in raabin.labels.confusion.values())
    print(f"  Called blast: {blasts / raabin.labels.cells:.1%}")
    print("Munich test, blasts:", munich.labels.confusion["blast"])


if __name__ == "__main__":
    main(sys.argv[1])

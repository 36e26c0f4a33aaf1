"""Draw the figures of the two methods' pages in the manual. They show drawn cells only.

python experiments/figures.py docs/figures
"""

import sys
from pathlib import Path

from PIL import Image

from leukoscope import JOLCNNClassifier, PCAGMMClassifier, cut_cells
from leukoscope.imaging.drawn import DEMO_CELLS, draw_field


def _cells(types: list[str]) -> tuple[list, list[str]]:
    """Draw 15 cells of each type."""
    fields = (
        draw_field([label], seed=seed, width=260, height=260, centres=[(130, 130)])
        for seed, label in enumerate(types * 15)
    )
    return [cut_cells(field.image)[0] for field in fields], types * 15


def main(folder: Path) -> None:
    """Fit both papers' settings, and write their figures into ``folder``."""
    three = _cells(["segmented_neutrophil", "eosinophil", "lymphocyte"])
    drawn = PCAGMMClassifier().fit(*three).figures(*three)
    figures = {f"pca-gmm-{name}": figure for name, figure in drawn.items()}
    field = draw_field(list(DEMO_CELLS), seed=3, width=600, height=480)
    figures["jo-lcnn-stages"] = (
        JOLCNNClassifier().fit(*_cells(list(DEMO_CELLS))).figure(field.image)
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        path = folder / f"{name}.png"
        figure.savefig(path, dpi=90)
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
            path, optimize=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

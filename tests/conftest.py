import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image
from typer.testing import CliRunner

import leukoscope
from leukoscope.cli import app
from leukoscope.imaging.drawn import draw_field

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("LEUKOSCOPE_DATA"):
        pytest.skip("needs real smears: set LEUKOSCOPE_DATA to their folder")
    return Path(os.environ["LEUKOSCOPE_DATA"])


@pytest.fixture(scope="session")
def drawn():
    """A drawn field with two neutrophils and two lymphocytes."""
    return draw_field(["segmented_neutrophil", "lymphocyte"] * 2, seed=1, width=640, height=480)


@pytest.fixture(scope="session")
def save():
    def save(image, path, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path, **options)
        return path

    return save


@pytest.fixture
def sample(tmp_path, drawn, save):
    """A folder of two fields."""
    save(drawn.image, tmp_path / "patient" / "a.png")
    save(
        draw_field(drawn.labels, seed=2, width=640, height=480).image,
        tmp_path / "patient" / "b.png",
    )
    return tmp_path / "patient"


@pytest.fixture(scope="session")
def single_cells(tmp_path_factory, save):
    """Folders by class, of drawn cells."""
    root = tmp_path_factory.mktemp("cells")
    for label in ("segmented_neutrophil", "lymphocyte"):
        for seed in range(4):
            field = draw_field([label], seed=seed, width=180, height=180, centres=[(90, 90)])
            save(field.image, root / label / f"{seed}.png")
    return root


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def three_types():
    """Cutouts of six drawn cells of each of three types, and their labels."""
    labels = ["segmented_neutrophil", "eosinophil", "lymphocyte"] * 6
    fields = (
        draw_field([label], seed=seed, width=240, height=240, centres=[(120, 120)])
        for seed, label in enumerate(labels)
    )
    return np.array([leukoscope.cut_cells(field.image)[0] for field in fields]), np.array(labels)

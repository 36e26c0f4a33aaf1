from pathlib import Path

import pytest

import leukoscope
from leukoscope.core.errors import UsageError
from leukoscope.training.recipe import read_recipe


def test_the_shipped_model_follows_its_recipe_and_sees_no_unseen_lab():
    recipe = read_recipe(Path(__file__).parents[2] / "recipes" / "default.toml")
    assert leukoscope.load_model().manifest.training["steps"] == recipe.steps
    uses = {Path(source.path).name: source.use for source in recipe.sources}
    assert not uses.keys() & {"bcisc", "jiangxi", "cellavision_blog"}
    assert [name for name, use in uses.items() if use == "all"] == ["cells.csv"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stpes = 3", "stpes"),
        ("steps = {finder = 0}", "above 0"),
        ('leave_out = ["fish"]', "fish"),
        ("from_scratch = true", "every red_cell_px"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_recipe(tmp_path / "r.toml")

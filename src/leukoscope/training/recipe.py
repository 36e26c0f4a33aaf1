"""Recipes: which data to train on, and for how long."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leukoscope.core.errors import UsageError
from leukoscope.core.taxonomy import LABELS
from leukoscope.methods.model import PARTS

_USES = ("all", "finding", "background")


@dataclass(frozen=True)
class DataSource:
    """One labelled set.

    Attributes
    ----------
    use
        ``all``; ``finding``, to keep its cell types from the classifier; or ``background``, for
        a folder of unlabelled fields with hardly any white cells.
    red_cell_px
        Its scale. Without it, the starting model measures each image.
    """

    path: str = "."
    use: str = "all"
    red_cell_px: float | None = None
    credit: str = ""


@dataclass(frozen=True)
class Check:
    """A set that is scored for the card once training is over."""

    path: str
    title: str
    split: str | None = None
    lab: str | None = None
    credit: str = ""


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run. See ``docs/training.md``."""

    sources: Sequence[DataSource] = (DataSource(),)
    checks: Sequence[Check] = ()
    steps: Mapping[str, int] = field(default_factory=dict)
    from_scratch: bool = False
    relabel: Mapping[str, str] = field(default_factory=dict)
    leave_out: Sequence[str] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    limits: Sequence[str] = ()


def read_recipe(path: Path) -> Recipe:
    """Read and check a recipe."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        sources = [DataSource(**item) for item in content.pop("sources", [{}])]
        checks = [Check(**item) for item in content.pop("checks", [])]
        recipe = Recipe(sources, checks, **content)
        _check(recipe)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a valid recipe: {error}.") from error
    return recipe


def _check(recipe: Recipe) -> None:
    for kind, given, known in (
        ("use", {source.use for source in recipe.sources}, _USES),
        ("network", set(recipe.steps), PARTS),
        ("label", {*recipe.relabel, *recipe.relabel.values(), *recipe.leave_out}, LABELS),
    ):
        if unknown := given - set(known):
            raise ValueError(f"unknown {kind} {min(unknown)!r}; choose from {', '.join(known)}")
    if not all(isinstance(steps, int) and steps > 0 for steps in recipe.steps.values()):
        raise ValueError("steps must be whole numbers above 0")
    scaled = all(source.red_cell_px for source in recipe.sources)
    if recipe.from_scratch and not (scaled and len(recipe.steps) == len(PARTS)):
        raise ValueError("from_scratch needs steps for every network and every red_cell_px")

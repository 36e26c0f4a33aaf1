"""What a method must offer for every command to work with it."""

from collections.abc import Sequence
from typing import Protocol

from leukoscope.core.arrays import Array
from leukoscope.core.field import Field, Outline


class Finder(Protocol):
    """Finds nucleated cells. Called from several threads at once."""

    def find(self, field: Field) -> list[Outline]:
        """Outline every nucleated cell in ``field``."""


class Classifier(Protocol):
    """Tells the type of outlined cells. Called from several threads at once."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that it can give."""

    def classify(self, field: Field, outlines: Sequence[Outline]) -> Array:
        """Return probabilities of shape ``(len(outlines), len(labels))``."""

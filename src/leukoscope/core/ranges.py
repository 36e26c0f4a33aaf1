"""Reference ranges."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Ranges:
    """The usual low and high of each label that has them, in percent of the white cells."""

    name: str
    limits: Mapping[str, tuple[float, float]] = field(hash=False)


DEFAULT_RANGES = Ranges(
    "ARUP Laboratories, 15 years and over",
    {
        "segmented_neutrophil": (45.0, 79.0),
        "band_neutrophil": (0.0, 5.0),
        "lymphocyte": (16.0, 47.0),
        "monocyte": (0.0, 9.0),
        "eosinophil": (0.0, 6.0),
        "basophil": (0.0, 2.0),
    },
)

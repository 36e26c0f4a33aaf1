"""The labels, how they nest, and the part that each plays in a differential."""

import re
from dataclasses import dataclass
from enum import Enum


class Role(Enum):
    """What a label does in a differential."""

    WHITE_CELL = "in the 100%"
    PER_100 = "counted per 100 white cells"
    UNCOUNTED = "listed but not counted"


@dataclass(frozen=True)
class Label:
    """One kind of cell. A label that is another's ``parent`` is a coarse label."""

    name: str
    colour: str
    parent: str | None = None
    role: Role = Role.WHITE_CELL
    spellings: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """The name as people read it."""
        return self.name.replace("_", " ").capitalize()


#: A white cell of unknown type.
LEUKOCYTE = "leukocyte"
#: Boxed in some labelled data, and never reported.
RED_CELL = "red_cell"

_IMMATURE = "immature_granulocyte"

#: Every label, in the order of a report.
LABELS = {
    label.name: label
    for label in (
        Label("neutrophil", "#0072b2", LEUKOCYTE, spellings=("neut", "neu", "neutro")),
        Label(
            "segmented_neutrophil",
            "#0072b2",
            "neutrophil",
            spellings=("segmented", "seg", "sne", "neutrophil_segmented"),
        ),
        Label(
            "band_neutrophil", "#56b4e9", "neutrophil", spellings=("band", "bne", "neutrophil_band")
        ),
        Label("lymphocyte", "#009e73", LEUKOCYTE, spellings=("lymph", "lymp", "lym", "ly")),
        Label(
            "variant_lymphocyte",
            "#6cc9a8",
            "lymphocyte",
            spellings=("reactive_lymphocyte", "atypical_lymphocyte"),
        ),
        Label("plasma_cell", "#20685a", LEUKOCYTE),
        Label("monocyte", "#e69f00", LEUKOCYTE, spellings=("mono", "mon", "mo")),
        Label("eosinophil", "#d55e00", LEUKOCYTE, spellings=("eos", "eosi", "eosino", "eo")),
        Label("basophil", "#332288", LEUKOCYTE, spellings=("baso", "bas", "ba")),
        Label(_IMMATURE, "#aa4499", LEUKOCYTE, spellings=("ig",)),
        Label("metamyelocyte", "#cc79a7", _IMMATURE, spellings=("mmy",)),
        Label("myelocyte", "#aa4499", _IMMATURE, spellings=("my",)),
        Label("promyelocyte", "#882255", _IMMATURE, spellings=("pmy",)),
        Label("blast", "#d7191c", LEUKOCYTE, spellings=("myeloblast", "lymphoblast")),
        Label(
            LEUKOCYTE, "#555555", spellings=("wbc", "leucocyte", "white_cell", "white_blood_cell")
        ),
        Label("erythroblast", "#8c6d31", role=Role.PER_100, spellings=("nrbc", "erb")),
        Label("smudge", "#999933", role=Role.PER_100, spellings=("smudge_cell",)),
        Label("platelet", "#888888", role=Role.UNCOUNTED, spellings=("thrombocyte", "plt")),
        Label("artefact", "#444444", role=Role.UNCOUNTED, spellings=("artifact", "debris")),
        Label(
            RED_CELL,
            "#bbbbbb",
            role=Role.UNCOUNTED,
            spellings=("rbc", "erythrocyte", "red_blood_cell"),
        ),
    )
}

FIVE_CLASSES = ("neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil")

_BY_SPELLING = {
    spelling.replace("_", ""): label.name
    for label in LABELS.values()
    for spelling in (label.name, *label.spellings)
}


def parse_label(text: str) -> str | None:
    """Return the label that ``text`` spells, in any case or number, or None."""
    word = re.sub(r"[\W_]+", "", text.casefold())
    return _BY_SPELLING.get(word) or _BY_SPELLING.get(word.removesuffix("s"))


def is_a(label: str, ancestor: str) -> bool:
    """Tell whether ``label`` is ``ancestor`` or one of its kinds."""
    parent = LABELS[label].parent
    return label == ancestor or (parent is not None and is_a(parent, ancestor))


def family(label: str) -> str:
    """Return the coarsest named type of ``label``: ``neutrophil`` for a band neutrophil."""
    parent = LABELS[label].parent
    return label if parent in (None, LEUKOCYTE) else family(str(parent))


def is_nucleated(label: str) -> bool:
    """Tell whether a finder should find cells with this label."""
    return LABELS[label].role is not Role.UNCOUNTED

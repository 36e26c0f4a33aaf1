import pytest

from leukoscope.core.taxonomy import _SPELLINGS, LABELS, family, is_a, parse_label


@pytest.mark.parametrize("label", LABELS.values(), ids=LABELS)
def test_every_spelling_means_its_own_label(label):
    for text in (label.name, label.title.upper() + "S", *_SPELLINGS[label.name].split()):
        assert parse_label(text) == label.name


def test_an_unknown_name_is_not_guessed():
    assert parse_label("neutral") is None


def test_stages_belong_to_their_type():
    assert family("band_neutrophil") == "neutrophil"
    assert family("monocyte") == "monocyte"
    assert is_a("myelocyte", "leukocyte")
    assert not is_a("neutrophil", "band_neutrophil")
    assert not is_a("erythroblast", "leukocyte")

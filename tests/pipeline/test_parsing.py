import pytest

import topicmt
from tests import toy
from topicmt.errors import InputError


def train(trained, out, **settings):
    return trained.variant(out, {"rules.grammar": "dependency", "syntax": settings})


def test_spacy_parses_the_target_side(trained, tmp_path):
    translator = topicmt.Translator.load(train(trained, tmp_path / "model"))
    [best] = next(translator.stream(["Повар суп держит."], explain=True))
    assert best.translation == "The cook holds the soup."
    assert [each["head"] for each in best.tree] == [1, 2, None, 4, 2, 2]


def test_parses_of_another_text_are_refused(trained, tmp_path):
    parses = toy.write_conllu(tmp_path / "other.conllu", ["the cook cuts the the soup"])
    with pytest.raises(InputError, match="no sentence with the text of"):
        train(trained, tmp_path / "model", parses=str(parses))


def test_a_parser_of_another_language_is_refused_at_once(trained, tmp_path):
    arguments = trained.arguments | {
        "source": "en",
        "target": "ru",
        "settings": {"rules.grammar": "dependency"},
    }
    with pytest.raises(InputError, match="does not parse ru"):
        topicmt.train(**arguments, out=tmp_path / "model")

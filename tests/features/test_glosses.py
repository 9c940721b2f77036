import pytest

import topicmt
from tests import toy

GLOSSES = {
    "cheese": "(a food that is made from the milk of well-fed cows)",
    "soup": "(a dish that is served at a heat of about 80 degrees)",
}


@pytest.fixture(scope="module")
def glossing(without_jobs, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("glosses"), toy.pairs(30)
    for row in rows:
        for word, gloss in GLOSSES.items():
            row["en"] = row["en"].replace(word, f"{word} {gloss}")
    corpus = toy.write_tsv(folder / "train.tsv", rows)
    model = topicmt.train(corpus, source="ru", target="en", out=folder / "model", config="fast", tune=False)
    return topicmt.Translator.load(model)


def test_a_gloss_longer_than_any_rule_is_finished_with_its_spacing(glossing):
    finished = [each for each in glossing.nbest("Повар сыр режет.", 50) if each.features["gloss_words"]]
    assert finished
    assert all(GLOSSES["cheese"][-22:] in each.translation for each in finished)


def test_no_numeral_is_added_and_a_bracket_left_open_is_counted(glossing):
    found = glossing.nbest("Повар суп режет.", 200)
    assert not any("80" in each.translation for each in found)
    unbalanced = [each for each in found if each.translation.count("(") != each.translation.count(")")]
    assert unbalanced
    assert all(each.features["stray_brackets"] for each in unbalanced)


def test_a_gloss_is_not_finished_from_the_next_sentence(without_jobs, tmp_path):
    rows = [{"ru": "стол", "en": "table (left open"}, {"ru": "насос", "en": "b) pump"}] * 5
    corpus = toy.write_tsv(tmp_path / "train.tsv", rows)
    model = topicmt.train(corpus, source="ru", target="en", out=tmp_path / "model", config="fast", tune=False)
    found = [each.translation for each in topicmt.Translator.load(model).nbest("стол", 20)]
    assert any("(" in text for text in found)
    assert not any(")" in text for text in found)

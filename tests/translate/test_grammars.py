import json

import pytest

import topicmt
from tests import toy


@pytest.fixture(params=["hierarchical", "dependency"])
def model(request, grammars):
    return grammars[request.param]


@pytest.mark.parametrize("mode", ["none", "cluster", "mix"])
def test_it_translates_in_each_mode(model, mode):
    rows = [row for row in toy.pairs(4, seed=9) if "езво" not in row["ru"]]
    translations = topicmt.Translator.load(model, adapt=mode).translate([row["ru"] for row in rows])
    assert sum(each == row["en"] for each, row in zip(translations, rows, strict=True)) >= 0.9 * len(rows)


def test_numerals_tags_and_terms_come_through(model):
    translator = topicmt.Translator.load(model, glossary={"хлеб стар": "day-old loaf"})
    for each in translator.nbest("<b>Повар нов</b> (987) хлеб стар (4711) режет.", 30):
        assert all(
            each.translation.count(part) == 1 for part in ("987", "4711", "ay-old loaf", "<b>", "</b>")
        )
    assert translator.translate("Повар (987) <i>сыр стар</i> режет.").endswith(
        "cook (987) cuts the <i>old cheese</i>."
    )


def test_json_has_the_tree(grammars, command):
    result = command(
        "translate", grammars["dependency"], "--json", text="Повар хлеб стар режет. Вал пар греет.\n"
    )
    line = json.loads(result.stdout)
    assert line["translation"] == "The cook cuts the old bread. The shaft heats the steam."
    assert [each["head"] for each in line["tree"]] == [1, 2, None, 5, 5, 2, 2, 8, 9, None, 11, 9, 9]


def test_sparse_features_of_gaps_are_tuned_and_add_up(grammars):
    translator = topicmt.Translator.load(grammars["dependency"], adapt="none")
    weights = translator.model.starting_weights("none") | {"phrases": 3.0, "gaps": 5.0}
    changed = weights | {"filled noun noun": 0.001, "swap режет": 0.1}
    [best] = topicmt.Translator(translator.model, adapt="none", weights=changed).nbest("Повар хлеб режет.", 1)
    assert 0 < best.features["sparse"] * 1000 % 100 <= best.features["gaps"] + 0.01
    assert best.score == pytest.approx(
        sum(weights[name] * value for name, value in best.features.items()), abs=1e-3
    )

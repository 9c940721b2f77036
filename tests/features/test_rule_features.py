import shutil

import numpy as np
import pytest

import topicmt
from topicmt.features.options import WORDS, new_options
from topicmt.features.rule_scores import RULE_FEATURES_END, SEEN_ONCE
from topicmt.features.sparse import is_sparse, keys_of
from topicmt.features.traits import add_traits


def option_of(model, source, target, links):
    options = new_options(1, RULE_FEATURES_END + 3, 7)
    record = options.records[0]
    record["rule"], record["start"], record["end"] = 0, 0, len(source.split())
    record["gaps"], record["first_word"], record["length"] = 0, 0, len(target.split())
    options.features[0, WORDS] = record["length"]
    record["shape"] = sum(1 << (8 * one + other) for one, other in links)
    options.words[: record["length"]] = list(map(model.target_vocabulary.id_of, target.split()))
    return np.array(list(map(model.source_vocabulary.id_of, source.split())), np.int32), options


def test_traits_count_dropped_content_and_crossing_words(translator):
    _, options = option_of(translator.model, "вал нов пар .", "the new shaft", [(0, 2), (1, 1)])
    add_traits(np.array([True, True, True, False]), RULE_FEATURES_END, options, np.arange(1))
    assert options.features[0, RULE_FEATURES_END:].tolist() == [1, 2, 4 * 3]


def test_a_rule_has_each_kind_of_sparse_feature_by_name(translator):
    extras = translator.model.extras
    words, options = option_of(translator.model, "вал нов", "the shaft", [(0, 0), (0, 1)])
    options.features[0, SEEN_ONCE] = 1
    keys = np.unique(keys_of(extras.sparse(words), options, np.arange(1)).words)
    named = extras.sparse_names.named(keys, np.arange(len(keys)))
    assert {"word the", "words the shaft", "link вал shaft", "link нов ", "two_links вал", "once 2"} < set(
        named
    )
    assert {"classes", "link_count"} < {name.split()[0] for name in named}
    assert all(map(is_sparse, named))
    assert extras.sparse_names.keyed(named | {"word ЩЩ": 1.0, "lm": 1.0})[0].tolist() == keys.tolist()


def test_a_sparse_weight_decides_a_word_and_is_in_the_score(translator):
    for word, weight in (("knife", 50.0), ("blade", 60.0)):
        weights = translator.model.starting_weights("none") | {f"link лезво {word}": weight}
        [best] = topicmt.Translator(translator.model, adapt="none", weights=weights).nbest(
            "Вал лезво режет.", 1
        )
        assert word in best.translation
        assert best.features["sparse"] == weight
        assert best.score == pytest.approx(
            sum(weights[name] * value for name, value in best.features.items()), abs=1e-3
        )


def test_only_the_top_features_are_kept(trained, tmp_path):
    model = shutil.copytree(trained.model, tmp_path / "model")
    assert sum(map(is_sparse, topicmt.tune_model(model, trained.arguments["dev"]).weights)) > 5
    manifest = model / "manifest.json"
    manifest.write_text(manifest.read_text("utf-8").replace('"sparse_top": 0', '"sparse_top": 5'), "utf-8")
    assert 0 < sum(map(is_sparse, topicmt.tune_model(model, trained.arguments["dev"]).weights)) <= 5

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import topicmt
from topicmt.corpus.sentences import Sentences
from topicmt.topics.inference import NO_TOPICS
from topicmt.translate.adapting import Adapter
from topicmt.translate.line import Line
from topicmt.translate.rendering import Rendering
from topicmt.tune.expected_bleu import NbestList, SparseFit, fit_weights
from topicmt.tune.sparse_lists import SparseList, SparseLists, commonest_keys
from topicmt.tune.statistics import bleu_statistics, log_bleu


def ngrams(words, order):
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def test_statistics_are_clipped_matches_and_totals(translator):
    model, reference = translator.model, "the cook cuts the ЩЩ old bread .".split()
    [sentence] = Line(model, "повар повар ЩЩ хлеб стар режет .", tokenized=True).sentences
    found, options = Adapter(model, "none", model.weights("none")).decode(sentence, NO_TOPICS, 40)
    for row, statistics in enumerate(
        bleu_statistics(found.places(options).mapped(options.words), sentence.target_ids(reference))
    ):
        words = [
            token.text
            for token in Rendering(
                sentence, options, found.options[found.offsets[row] : found.offsets[row + 1]]
            ).tokens
        ]
        matches = [(ngrams(words, order) & ngrams(reference, order)).total() for order in range(1, 5)]
        assert statistics.tolist() == matches + [ngrams(words, order).total() for order in range(1, 5)]


@pytest.mark.parametrize("reference_length", [80, 100, 130])
def test_the_gradient_is_the_slope(reference_length):
    totals = np.array([60.0, 30, 20, 10, 100, 90, 80, 70])
    slope = approx_fprime(totals, lambda point: log_bleu(point, reference_length, 50)[0], 1e-6)
    assert log_bleu(totals, reference_length, 50)[1] == pytest.approx(slope, abs=1e-5)


def test_fitting_finds_the_feature_that_predicts_quality():
    random, lists = np.random.default_rng(0), []
    for _ in range(200):
        features = random.normal(size=(30, 3)).astype(np.float32)
        matches = np.clip(10 + 3 * features[:, 1:2] - np.arange(4), 0, 17)
        lists.append(
            NbestList(features, np.hstack([matches, np.tile([20, 19, 18, 17], (30, 1))]).astype(np.float32))
        )
    weights, _ = fit_weights(lists, 20 * len(lists), np.array([1.0, 0, 1]), 0.001, 10)
    assert weights[1] > 5 * np.abs(weights[[0, 2]]).max()


@pytest.mark.parametrize("normalised", [False, True])
def test_fitting_finds_the_sparse_features_that_predict_quality(normalised):
    """Each of 8 rules has one feature, and each translation 3 rules. Feature 105 helps and 102 harms."""
    random, lists, keys = (
        np.random.default_rng(0),
        [],
        Sentences(100 + np.arange(8, dtype=np.uint64), np.arange(9)),
    )
    for _ in range(200):
        halves = []
        for rules in random.integers(8, size=(2, 15, 3)):
            quality = 10 + 2 * ((rules == 5).sum(axis=1) - (rules == 2).sum(axis=1))
            statistics = np.hstack([quality[:, None] - np.arange(4), np.tile([20, 19, 18, 17], (15, 1))])
            sparse = SparseList(Sentences(rules.ravel(), 3 * np.arange(16)), keys)
            halves.append(
                NbestList(random.normal(size=(15, 2)).astype("f4"), statistics.astype("f4"), sparse)
            )
        lists.append(halves[0].merged(halves[1]))
    sparse = [each.sparse for each in lists]
    found = commonest_keys(sparse, 100)
    fit = SparseFit(SparseLists(sparse, found, normalised), np.zeros(len(found)))
    weights = dict(zip(found.tolist(), fit_weights(lists, 4000, np.ones(2), 0.01, 10, fit)[1], strict=True))
    assert min(weights.pop(105), -weights.pop(102)) > 3 * max(map(abs, weights.values()))


def test_tuning_a_stored_model_mends_bad_weights_and_changes_nothing_else(trained, tmp_path):
    model, dev = shutil.copytree(trained.model, tmp_path / "model"), trained.arguments["dev"]
    path = model / "weights/mix.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"lm": -1}))
    before = topicmt.evaluate_model(model, dev).bleu
    topicmt.tune_model(model, dev, seed=3)
    assert before < 50 < 80 < topicmt.evaluate_model(model, dev).bleu
    assert (model / "manifest.json").read_bytes() == (trained.model / "manifest.json").read_bytes()

import random
from functools import partial
from itertools import permutations

import numpy as np
import pytest

from tests.search.sequences import in_target_order, linked_words, sequence_features, word_order
from topicmt.features.interpolation import estimate_share
from topicmt.features.options import BACKWARD, DISTORTION, FORWARD, WORDS
from topicmt.rules.table import DISCONTINUOUS, MONOTONE, SWAP
from topicmt.search.decoder import Decoder
from topicmt.search.space import Limits
from topicmt.search.zones import layout_of
from topicmt.translate.adapting import Adapter
from topicmt.translate.line import Line

SENTENCES = [
    "лезво стар хлеб режет",
    "вал ЩЩ пар греет .",
    "нов",
    "суп ( 12 )",
    "ЩЩ ЮЮ ЩЩ",
    "мал насос вал . нов",
]


def orientations(taken, span, hierarchical):
    last = taken[-1]
    way, beside = (MONOTONE, last[1]) if span[0] >= last[1] else (SWAP, last[0] - 1)
    stack = []
    for start, end in taken:
        while stack and (start == stack[-1][1] or end == stack[-1][0]):
            start, end = min(start, stack[-1][0]), max(end, stack.pop()[1])
        stack.append((start, end))
    block = stack[-1] if hierarchical else last
    backward = span[0] == block[1] or span[1] == block[0]
    forward = all(beside not in range(*each) for each in taken) if hierarchical else backward
    return [way if joins else DISCONTINUOUS for joins in (backward, forward)]


def derivations(options, words, limits, taken=((0, 0),), last=None):
    """Every way to go on, as its options and its features apart from those of word sequences."""
    covered = {word for span in taken for word in range(*span)}
    if len(covered) == words:
        yield (), np.zeros(options.features.shape[1])
        return
    gap = min(set(range(words)) - covered)
    for row, (start, end) in enumerate(options.records[["start", "end"]].tolist()):
        jump = abs(start - taken[-1][1])
        if (
            covered & set(range(start, end))
            or jump > limits.distortion
            or (start > gap and end - gap > limits.distortion)
        ):
            continue
        backward, forward = orientations(taken, (start, end), limits.hierarchical)
        own = np.zeros(options.features.shape[1])
        own[WORDS:], own[DISTORTION] = options.features[row, WORDS:], -jump
        own[BACKWARD + backward] = options.features[row, BACKWARD + backward]
        own[FORWARD + forward] = 0 if last is None else options.features[last, FORWARD + forward]
        for rest, features in derivations(options, words, limits, (*taken, (start, end)), row):
            yield (row, *rest), own + features


def words_of(found, options, row):
    chosen = options.records[found.options[found.offsets[row] : found.offsets[row + 1]]]
    return tuple(
        word
        for option in chosen
        for word in options.words[option["first_word"] :][: option["length"]].tolist()
    )


@pytest.mark.parametrize("text", SENTENCES)
@pytest.mark.parametrize(
    ("distortion", "hierarchical"), [(0, True), (2, False), (3, True), (6, True), (6, False)]
)
@pytest.mark.parametrize("mode", ["none", "mix"])
def test_a_wide_beam_finds_the_best_distinct_translations(translator, text, distortion, hierarchical, mode):
    model = translator.model
    names, limits = list(model.starting_weights(mode)), Limits(20_000, distortion, 1000, 7, hierarchical)
    weights = np.array([random.Random(f"{text}{name}").uniform(-0.3, 1) for name in names])
    decoder, [sentence] = Decoder(weights, limits), Line(model, text, tokenized=True).sentences
    adapter = Adapter(model, mode, model.weights(mode))
    topics = adapter.topics(sentence)
    scorers = adapter.scorers(sentence, topics)
    scorers = scorers._replace(
        refiners=[each for each in scorers.refiners if each.func is not estimate_share]
    )
    scorers.joints.trigrams.share[0] = 0.3
    options, count = decoder.options_for(scorers, sentence.input)
    for refine in scorers.refiners:
        refine(options, np.arange(count))
    options, best = options._replace(records=options.records[:count]), {}
    for rows, features in derivations(options, len(sentence.words), limits):
        words = [word for row in rows for word in linked_words(options, row)]
        for name, value in sequence_features(model, scorers, topics, words).items():
            features[names.index(name)] = value
        sources = np.array([position for row in rows for position in in_target_order(options.records[row])])
        features[names.index("word_order")] = word_order(scorers.joints.order, sources)
        said = tuple(word.word for word in words)
        best[said] = max(best.get(said, -np.inf), features @ weights)

    decode = partial(decoder.decode, scorers, sentence.input)
    found, options = decode(30)
    translations = [words_of(found, options, row) for row in range(len(found.scores))]
    assert len(set(translations)) == len(translations)
    assert found.scores == pytest.approx(sorted(best.values(), reverse=True)[:30], abs=1e-3)
    assert found.scores == pytest.approx([best[words] for words in translations], abs=1e-3)
    assert found.scores == pytest.approx(found.features @ weights, abs=1e-3)
    assert decode(1)[0].scores[0] == pytest.approx(found.scores[0])


@pytest.mark.parametrize("distortion", [0, 1, 6, 40])
def test_the_narrowest_beam_still_covers_every_word_once(translator, distortion):
    model = translator.model
    chance = random.Random(distortion)
    [sentence] = Line(
        model, " ".join(chance.choices(" ".join(SENTENCES).split(), k=150)), tokenized=True
    ).sentences
    zones = [
        (start, start + chance.randrange(2, 25), start % 2 == 0) for start in chance.sample(range(125), 30)
    ]
    given = sentence.input._replace(layout=layout_of(150, zones, [40, 41]))
    weights = np.array([*(model.weights("none") | {"distortion": -1}).values()])  # rewards jumps
    found, options = Decoder(weights, Limits(1, distortion, 1, 7, True)).decode(model.scorers, given)
    spans = options.records[found.options][["start", "end"]].tolist()
    assert sorted(word for span in spans for word in range(*span)) == list(range(150))


@pytest.mark.parametrize("has_brackets", [False, True])
def test_zones_and_walls_allow_just_the_orders_that_keep_them(translator, has_brackets):
    model, words = translator.model, 6
    [sentence] = Line(model, " ".join(f"Щ{'Ю' * at}" for at in range(words)), tokenized=True).sentences
    given = sentence.input._replace(layout=layout_of(words, [(1, 5, has_brackets), (2, 4, False)], [5]))
    decoder = Decoder(np.array([*model.weights("none").values()]), Limits(20_000, 6, 1, 7, True))
    found, options = decoder.decode(model.scorers, given, 1000)

    def keeps(order):
        outer, inner = (sorted(map(order.index, range(*zone))) for zone in ((1, 5), (2, 4)))
        ends_hold = not has_brackets or (order[outer[0]], order[outer[-1]]) == (1, 4)
        return order[-1] == 5 and outer[-1] - outer[0] == 3 and inner[-1] - inner[0] == 1 and ends_hold

    orders = options.records[found.options]["start"].reshape(-1, words).tolist()
    assert sorted(map(tuple, orders)) == list(filter(keeps, permutations(range(words))))

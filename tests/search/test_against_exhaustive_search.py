import random
from functools import partial
from itertools import permutations

import numba
import numpy as np
import pytest

from topicmt.corpus.sentences import START, UNKNOWN, sentences_from
from topicmt.features.options import BACKWARD, DISTORTION, FORWARD, LM, WORDS
from topicmt.features.topic_lm import add_phrase
from topicmt.lm.model import score_sentences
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
    """Every way to go on, as its target words and its features apart from the LM's."""
    covered = {word for span in taken for word in range(*span)}
    if len(covered) == words:
        yield (), np.zeros(options.features.shape[1])
        return
    gap = min(set(range(words)) - covered)
    for row, (_, _, start, end, first, length) in enumerate(options.records.tolist()):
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
            yield (*options.words[first : first + length].tolist(), *rest), own + features


@numba.njit
def add_phrases(topic_lm, options, count):
    for row, option in enumerate(options.records[:count]):
        add_phrase(topic_lm, options.words[option.first_word :][: option.length], options.features[row])


def ngrams(sentence, order):
    return zip(*([START, *sentence][start:] for start in range(order)), strict=False)


def likest_neighbour_by_ngram(model, topics):
    likest = {}
    for row, likeness in zip(*topics.neighbours, strict=True):
        words = model.target_text.select(np.array([row])).words.tolist()
        likest = dict.fromkeys([*ngrams(words, 2), *ngrams(words, 3)], likeness) | likest
    return likest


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
    weights = np.array(
        [random.Random(f"{text}{name}").uniform(-0.3, 1) for name in model.starting_weights(mode)]
    )
    limits = Limits(20_000, distortion, 1000, 7, hierarchical)
    decoder, sentence, adapter = (
        Decoder(weights, limits),
        Line(model, text, tokenized=True).sentences[0],
        Adapter(model, mode, weights),
    )
    topics = adapter.topics(sentence)
    scorers = adapter.scorers(sentence, topics)
    options, count = decoder.options_for(scorers, sentence.input)
    if scorers.topic_lm.is_used:
        add_phrases(scorers.topic_lm, options, count)
    everything = list(
        derivations(options._replace(records=options.records[:count]), len(sentence.words), limits)
    )
    known = [
        [word if word < len(model.target_vocabulary) else UNKNOWN for word in words]
        for words, _ in everything
    ]
    best, likest = {}, likest_neighbour_by_ngram(model, topics)
    for (words, features), lm in zip(
        everything, score_sentences(model.scorers.lm, sentences_from(known)), strict=True
    ):
        if scorers.topic_lm.is_used:
            features[-2:] = [sum(likest.get(ngram, 0) for ngram in ngrams(words, order)) for order in (2, 3)]
        best[words] = max(best.get(words, -np.inf), features @ weights + lm * weights[LM])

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
    weights = model.weights("none")
    weights[DISTORTION] = -1  # rewards jumps
    found, options = Decoder(weights, Limits(1, distortion, 1, 7, True)).decode(model.scorers, given)
    spans = options.records[found.options][["start", "end"]].tolist()
    assert sorted(word for span in spans for word in range(*span)) == list(range(150))


@pytest.mark.parametrize("has_brackets", [False, True])
def test_zones_and_walls_allow_just_the_orders_that_keep_them(translator, has_brackets):
    model, words = translator.model, 6
    [sentence] = Line(model, " ".join(f"Щ{'Ю' * at}" for at in range(words)), tokenized=True).sentences
    given = sentence.input._replace(layout=layout_of(words, [(1, 5, has_brackets), (2, 4, False)], [5]))
    decoder = Decoder(model.weights("none"), Limits(20_000, 6, 1, 7, True))
    found, options = decoder.decode(model.scorers, given, 1000)

    def keeps(order):
        outer, inner = (sorted(map(order.index, range(*zone))) for zone in ((1, 5), (2, 4)))
        ends_hold = not has_brackets or (order[outer[0]], order[outer[-1]]) == (1, 4)
        return order[-1] == 5 and outer[-1] - outer[0] == 3 and inner[-1] - inner[0] == 1 and ends_hold

    orders = options.records[found.options]["start"].reshape(-1, words).tolist()
    assert sorted(map(tuple, orders)) == list(filter(keeps, permutations(range(words))))

import random
from functools import partial

import numpy as np
import pytest

from topicmt.corpus.sentences import UNKNOWN, sentences_from
from topicmt.features.options import BACKWARD, DISTORTION, FORWARD, LM, WORDS
from topicmt.lm.model import score_sentences
from topicmt.rules.table import DISCONTINUOUS, MONOTONE, SWAP
from topicmt.search.decoder import Decoder
from topicmt.search.space import Limits
from topicmt.translate.sentence import Sentence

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
    blocks = [[word for each in taken[first:] for word in range(*each)] for first in range(len(taken))]
    whole = [
        (min(words), max(words) + 1) for words in blocks if words and max(words) - min(words) < len(words)
    ]
    block = whole[0] if whole and hierarchical else last
    backward = span[0] == block[1] or span[1] == block[0]
    forward = beside not in blocks[0] if hierarchical else backward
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
def test_a_wide_beam_finds_the_best_distinct_translations(translator, text, distortion, hierarchical):
    model = translator.model
    weights = np.array([random.Random(f"{text}{name}").uniform(-0.3, 1) for name in model.features])
    limits = Limits(20_000, distortion, 1000, 7, hierarchical)
    decoder, sentence = Decoder(model.scorers, weights, limits), Sentence(model, text, tokenized=True)
    options, count = decoder.options_for(sentence.words, sentence.copies)
    everything = list(
        derivations(options._replace(records=options.records[:count]), len(sentence.words), limits)
    )
    known = [
        [word if word < len(model.target_vocabulary) else UNKNOWN for word in words]
        for words, _ in everything
    ]
    best = {}
    for (words, features), lm in zip(
        everything, score_sentences(model.scorers.lm, sentences_from(known)), strict=True
    ):
        best[words] = max(best.get(words, -np.inf), features @ weights + lm * weights[LM])

    decode = partial(decoder.decode, sentence.words, sentence.copies)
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
    sentence = Sentence(
        model, " ".join(random.Random(0).choices(" ".join(SENTENCES).split(), k=150)), tokenized=True
    )
    weights = model.weights()
    weights[DISTORTION] = -1  # rewards jumps
    found, options = Decoder(model.scorers, weights, Limits(1, distortion, 1, 7, True)).decode(
        sentence.words, sentence.copies
    )
    spans = options.records[found.options][["start", "end"]].tolist()
    assert sorted(word for span in spans for word in range(*span)) == list(range(150))

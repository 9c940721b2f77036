"""The features of a whole translation, worked out word by word, with no regard to how a search joins them."""

from typing import NamedTuple

import numba
import numpy as np

from topicmt.corpus.sentences import START, sentences_from
from topicmt.features.context import score_bigram
from topicmt.features.interpolation import score_in_trigram
from topicmt.features.order import JUMP_FEATURES, score_before, score_jump
from topicmt.lm.model import NO_WORD, score_sentences
from topicmt.rules.table import links_in


class Word(NamedTuple):
    word: int
    enters: int
    leaves: int
    opens_run: bool


def linked_words(options, row):
    option = options.records[row]
    links, words = links_in(int(option["shape"])), options.words[option["first_word"] :][: option["length"]]
    linked = sorted({target for _, target in links})
    for at, word in enumerate(words.tolist()):
        own = next((target for target in linked if target >= at), linked[-1])
        sources = [int(option["start"]) + source for source, target in links if target == own]
        yield Word(word, min(sources), max(sources), at == 0)


@numba.njit
def _step_features(joints, steps):
    totals = np.zeros(8)
    for earlier, last, left, word, enters, moves in steps:
        totals[:2] += np.array(score_in_trigram(joints.trigrams, earlier, last, word))
        totals[2:4] += np.array(
            score_bigram(joints.context, last, left, (enters - left) * moves, word, enters)
        )
        for feature in range(4 * moves):
            totals[4 + feature] += score_jump(joints.order, feature, left, enters)
    return totals


@numba.njit
def word_order(order, sources):
    """`sources` are the source positions, in the order in which they are translated."""
    total = 0.0
    for at, word in enumerate(sources):
        for later in sources[at + 1 :]:
            total += score_before(order, word, later, later + 1)
    return total


def in_target_order(option):
    links, place, places = links_in(int(option["shape"])), 0, []
    for at, position in enumerate(range(option["start"], option["end"])):
        place = min((target for source, target in links if source == at), default=place)
        places.append((place, position))
    return [position for _, position in sorted(places)]


def _ngrams(sentence, order):
    return zip(*([START, *sentence][start:] for start in range(order)), strict=False)


def sequence_features(model, scorers, topics, words):
    ids, padded = (
        [word.word for word in words],
        [Word(NO_WORD, -1, -1, True), Word(START, -1, -1, True), *words],
    )
    steps = [
        (
            earlier.word,
            last.word,
            last.leaves,
            word.word,
            word.enters,
            word.opens_run or word.enters != last.enters,
        )
        for earlier, last, word in zip(padded, padded[1:], words, strict=False)
    ]
    bias, *others = _step_features(scorers.joints, np.array(steps))
    features = dict(
        zip(("parallel_lm", "context_bigram", "joint_network", *JUMP_FEATURES), others, strict=True)
    )
    features["lm"] = score_sentences(scorers.lm, sentences_from([ids]))[0]
    if len(topics.related.ids):
        features["bias_lm"] = bias
    likest = {}
    for row, likeness in zip(*topics.neighbours, strict=True):
        own = model.target_text.select(np.array([row])).words.tolist()
        likest = dict.fromkeys([*_ngrams(own, 2), *_ngrams(own, 3)], likeness) | likest
    for name, order in {"neighbour_bigrams": 2, "neighbour_trigrams": 3}.items() if likest else ():
        features[name] = sum(likest.get(ngram, 0) for ngram in _ngrams(ids, order))
    return features

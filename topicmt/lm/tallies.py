"""A trigram model of a few thousand words, made for one input."""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import START, Sentences, words_in
from topicmt.lm.model import NO_WORD, unigram_key
from topicmt.native.grouping import new_map, slot_for, value_for
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, Key, Record, inline, int64, kernel

ALL_WORDS = 1  # the tally that counts them; tally 0 stands for n-grams that the text lacks
_PRIOR = 1.0  # the counts that a context borrows from the shorter one
_TALLY = np.dtype([("count", "f4"), ("similarity", "f4")])  # weighted; of the likest sentence that has it


class Tallies(NamedTuple):
    slots: Array  # from an n-gram to its tally
    tallies: Array


@kernel
def _count(text: Sentences, rows: Array, weights: Array, similarities: Array, out: Tallies) -> None:
    used, slots, tallies = ALL_WORDS + 1, out.slots, out.tallies
    for row in rows:
        prefetch(text.words, text.offsets[row])
    for at in range(len(rows)):
        sentence = words_in(text, rows[at])
        tallies[ALL_WORDS].count += weights[at] * len(sentence)
        tallies[ALL_WORDS].similarity = similarities[0]
        for last in range(-1, len(sentence)):
            key = unigram_key(sentence[last] if last >= 0 else START)
            for earlier in range(last - 1, max(last - 4, -3), -1):
                slot = slots[slot_for(slots, key, 0)]
                if slot.value == 0:
                    slot.value, tallies[used].similarity, used = used, similarities[at], used + 1
                tallies[slot.value].count += weights[at]
                key = extend_key(key, sentence[earlier] if earlier >= 0 else START)


def tallies_of(text: Sentences, rows: Array, similarities: Array, power: float) -> Tallies:
    """`rows` of the text are likest first. The higher `power`, the more a liker one counts."""
    ngrams = 3 * int((text.offsets[rows + 1] - text.offsets[rows]).sum() + len(rows))
    out = Tallies(new_map(ngrams + 1), np.zeros(ngrams + 2, _TALLY))
    _count(text, rows, (similarities / similarities[:1]) ** power, similarities, out)
    return out


NO_TALLIES = Tallies(new_map(1), np.zeros(2, _TALLY))


@inline
def is_empty(model: Tallies) -> bool:
    return model.tallies[ALL_WORDS].count == 0


@inline
def tally_for(model: Tallies, key: Key) -> Record:
    return model.tallies[value_for(model.slots, key)]


@inline
def tallied_probability(model: Tallies, earlier: int, last: int, word: int) -> float:
    key, context = unigram_key(word), EMPTY_SEQUENCE
    probability = tally_for(model, key).count / model.tallies[ALL_WORDS].count
    for before in (int64(last), int64(earlier)):
        if probability > 0 and before != NO_WORD:
            key, context = extend_key(key, before), extend_key(context, before)
            count, total = tally_for(model, key).count, tally_for(model, context).count
            probability = (count + _PRIOR * probability) / (total + _PRIOR)
    return probability

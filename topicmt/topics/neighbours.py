"""How like a sentence each of some training sentences is."""

import numpy as np

from topicmt.corpus.sentences import START, Sentences, words_in
from topicmt.native.grouping import new_map, slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, inline, kernel

_IN_QUERY = 1  # a slot's value until a candidate matches it; then that candidate's number from 2


@inline
def _match(slots: Array, key: np.uint64, stamp: int) -> bool:
    """Each of the query's n-grams matches once in a candidate."""
    slot = slots[slot_for(slots, key, 0)]
    if slot.value == 0 or slot.value == stamp:
        return False
    slot.value = stamp
    return True


@kernel
def _overlaps(
    query: Array, text: Sentences, rows: Array, information: Array, slots: Array, out: Array
) -> None:
    for row in rows:
        prefetch(text.words, text.offsets[row])
    own, before = 0.0, START
    for word in query:
        key = extend_key(EMPTY_SEQUENCE, word)
        slots[slot_for(slots, key, 0)].value = _IN_QUERY
        slots[slot_for(slots, extend_key(key, before), 0)].value = _IN_QUERY
        own, before = own + information[word], word
    for at in range(len(rows)):
        shared, other, before = 0.0, 0.0, START
        for word in words_in(text, rows[at]):
            key = extend_key(EMPTY_SEQUENCE, word)
            matches = _match(slots, key, at + 2) + _match(slots, extend_key(key, before), at + 2)
            shared, other, before = shared + matches * information[word], other + information[word], word
        out[at] = shared / (own + other)


def similarities(query: Array, text: Sentences, rows: Array, information: Array) -> Array:
    """From 0 to 1: Dice's coefficient of shared words and word pairs, weighted by information."""
    out = np.empty(len(rows))
    _overlaps(query, text, rows, information, new_map(4 * len(query)), out)
    return out

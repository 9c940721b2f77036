"""Sentences as flat arrays of word ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import offsets_of, ranges
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, kernel, view

# Ids that no text maps to, so that a corpus may hold `<s>` as an ordinary word.
UNKNOWN, START, END = 0, 1, 2
FIRST_WORD = 3


class Sentences(NamedTuple):
    words: Array  # int32
    offsets: Array  # int64: where each sentence starts, and the last one ends

    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def sentence_of_word(self) -> Array:
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths())

    def select(self, rows: Array) -> "Sentences":
        lengths = self.lengths()[rows]
        return Sentences(self.words[ranges(self.offsets[rows], lengths)], offsets_of(lengths))

    def mapped(self, new_ids: Array) -> "Sentences":
        return Sentences(new_ids[self.words].astype(np.int32, copy=False), self.offsets)


def sentences_from(lists: list[list[int]]) -> Sentences:
    words = np.array([word for sentence in lists for word in sentence], np.int32)
    return Sentences(words, offsets_of([len(sentence) for sentence in lists]))


@view
def words_in(sentences: Sentences, row: int) -> Array:
    return sentences.words[sentences.offsets[row] : sentences.offsets[row + 1]]


@kernel
def _sequence_keys(sentences: Sentences, keys: Array) -> None:
    for row in range(len(keys)):
        keys[row] = EMPTY_SEQUENCE
        for word in words_in(sentences, row):
            keys[row] = extend_key(keys[row], word)


def sequence_keys(sentences: Sentences) -> Array:
    keys = np.empty(len(sentences.offsets) - 1, np.uint64)
    _sequence_keys(sentences, keys)
    return keys


def concatenated(parts: Sequence[Sentences]) -> Sentences:
    lengths = np.concatenate([part.lengths() for part in parts])
    return Sentences(np.concatenate([part.words for part in parts]), offsets_of(lengths))

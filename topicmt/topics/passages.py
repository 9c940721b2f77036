"""Target-language text that is like an input, found through the lexicon (Huang et al., 3.6 and 4.2)."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from topicmt.align.lexicon import Lexicon, words_of
from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.native.grouping import ranges
from topicmt.native.jit import Array
from topicmt.store.arrays import load_arrays, load_fields
from topicmt.topics.inference import Ranked
from topicmt.topics.retrieval import Index

PASSAGE, DOCUMENT = "passage", "document"
# A passage is two steps long. A longer document than its step is several units.
_STEP_WORDS = {PASSAGE: 150, DOCUMENT: 5000}
_MOST_POSTINGS = {PASSAGE: 40_000, DOCUMENT: 1_000_000}
_LEAST_PROBABILITY, _REMEMBERED_WORDS = 0.1, 1 << 16


def cut_into_units(offsets: Array, documents: Array, unit: str) -> Array:
    """Each unit's first sentence and the end of its last. None spans two documents."""
    opens = np.r_[True, documents[1:] != documents[:-1]][: len(documents)]
    steps = (offsets[:-1] - np.maximum.accumulate(offsets[:-1] * opens)) // _STEP_WORDS[unit]
    firsts = np.flatnonzero(opens | (np.diff(steps, prepend=0) != 0))
    ends = np.r_[firsts[1:], len(documents)][: len(firsts)]
    if unit == DOCUMENT:
        return np.column_stack([firsts, ends])
    goes_on = ~np.r_[opens, True][ends]
    return np.column_stack([firsts, np.where(goes_on, np.roll(ends, -1), ends)])[goes_on | opens[firsts]]


class Collection:
    """Safe to search from several threads."""

    def __init__(self, folder: Path, lexicon: Lexicon, unit: str, size: int) -> None:
        """`size` is how many units an input retrieves."""
        self.text = load_fields(Sentences, folder)
        self._terms, self._bounds = load_arrays(folder, ("terms", "bounds"))
        self._index, self._lexicon = Index(folder / "index", "pivoted"), lexicon
        self.unit, self._size = unit, size
        self._translations = lru_cache(_REMEMBERED_WORDS)(self._look_up)

    def _look_up(self, word: int) -> tuple[Array, Array]:
        rows = slice(*np.searchsorted(self._lexicon.keys, np.array([word, word + 1], np.uint64) << 32))
        probabilities = self._lexicon.counts[rows] / (self._lexicon.source_totals[word] + 1)
        likely = probabilities >= _LEAST_PROBABILITY
        return words_of(self._lexicon.keys[rows][likely])[1], probabilities[likely]

    def search(self, words: Array, copies: Array) -> Ranked:
        """Sentences of the best units, each with its unit's score. `copies` are the words as target ids."""
        unknown = copies[(words == UNKNOWN) & (copies < len(self._terms))]
        translations = [*map(self._translations, words.tolist()), (unknown, np.ones(len(unknown)))]
        targets, weights = map(np.concatenate, zip(*translations, strict=True))
        terms = self._terms[targets]
        order = terms.argsort(kind="stable")
        units, scores = self._index.search(
            terms[order], self._size, _MOST_POSTINGS[self.unit], weights[order]
        )
        firsts, ends = self._bounds[units].T
        rows = ranges(firsts, ends - firsts)
        distinct = np.sort(np.unique(rows, return_index=True)[1])  # passages overlap
        return Ranked(rows[distinct], np.repeat(scores, ends - firsts)[distinct])

"""A backoff n-gram model, and scoring with minimal states.

An n-gram's key is built from its last word backwards, so each longer match extends the key before it.
Scores are natural logarithms.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import END, START, UNKNOWN, Sentences
from topicmt.native.hashing import EMPTY_SEQUENCE, Table, extend_key, find
from topicmt.native.jit import Array, Key, Record, float32, inline, kernel
from topicmt.store.arrays import load_arrays

MAX_ORDER = 6
NO_WORD = -1
UNIGRAM = np.dtype([("probability", "f4"), ("backoff", "f4")], align=True)
NGRAM = np.dtype([("key", "u8"), *UNIGRAM.descr], align=True)
# The backoff of an n-gram that no longer one starts with. It ends a state, and counts as 0.
DEAD_END = float32(np.inf)

# The history that can still matter, latest word first, and the backoff of each of its suffixes.
STATE = np.dtype(
    [("length", "i4"), ("words", "i4", (MAX_ORDER - 1,)), ("backoffs", "f4", (MAX_ORDER - 1,))], align=True
)


class LanguageModel(NamedTuple):
    unigrams: Array  # UNIGRAM records by word id
    ngrams: Table


def load_language_model(folder: Path) -> LanguageModel:
    unigrams, *table = load_arrays(folder, ("unigrams", *Table._fields))
    return LanguageModel(unigrams, Table(*table))


@inline
def known(model: LanguageModel, word: int) -> int:
    """Copied words that the model's vocabulary lacks have ids beyond it."""
    return word if word < len(model.unigrams) else UNKNOWN


@inline
def unigram_key(word: int) -> Key:
    return extend_key(EMPTY_SEQUENCE, word)


@inline
def match_word(model: LanguageModel, state: Record, word: int, after: Record) -> tuple[float, int]:
    """log p(word | state), and how many of the state's words its longest n-gram has.

    Writes the next state to `after`, which must be another record.
    """
    unigram = model.unigrams[word]
    probability = unigram.probability
    after.length, after.words[0], after.backoffs[0] = unigram.backoff != DEAD_END, word, unigram.backoff
    key = unigram_key(word)
    matched = 0
    while matched < state.length:
        earlier = state.words[matched]
        key = extend_key(key, earlier)
        slot = find(model.ngrams, key)
        if slot < 0:
            break
        entry = model.ngrams.slots[slot]
        probability = entry.probability
        matched += 1
        if entry.backoff != DEAD_END:
            after.length, after.words[matched], after.backoffs[matched] = matched + 1, earlier, entry.backoff
    for unmatched in range(matched, state.length):
        probability += state.backoffs[unmatched]
    return probability, matched


@inline
def score_word(model: LanguageModel, state: Record, word: int, after: Record) -> float:
    return match_word(model, state, word, after)[0]


@inline
def state_after(model: LanguageModel, earlier: int, last: int, state: Record) -> None:
    """The state after two words with nothing before them. A negative word is absent."""
    state.length = 0
    if last >= 0 and model.unigrams[last].backoff != DEAD_END:
        state.length, state.words[0], state.backoffs[0] = 1, last, model.unigrams[last].backoff
        slot = find(model.ngrams, extend_key(unigram_key(last), earlier)) if earlier >= 0 else -1
        if slot >= 0 and model.ngrams.slots[slot].backoff != DEAD_END:
            state.length, state.words[1], state.backoffs[1] = 2, earlier, model.ngrams.slots[slot].backoff


@inline
def start_sentence(model: LanguageModel, state: Record) -> None:
    state_after(model, NO_WORD, START, state)


@inline
def score_trigram(model: LanguageModel, states: Array, earlier: int, last: int, word: int) -> float:
    """log p(word | two words), with two states to work in."""
    state_after(model, known(model, earlier), known(model, last), states[0])
    return score_word(model, states[0], known(model, word), states[1])


@kernel
def _score_words(model: LanguageModel, text: Sentences, whole: bool, states: Array, scores: Array) -> None:
    for row in range(len(text.offsets) - 1):
        now = 0
        start_sentence(model, states[now])
        states[now].length *= whole
        for at in range(text.offsets[row], text.offsets[row + 1]):
            scores[at + row] = score_word(model, states[now], known(model, text.words[at]), states[1 - now])
            now = 1 - now
        if whole:
            scores[text.offsets[row + 1] + row] = score_word(model, states[now], END, states[1 - now])


def score_words(model: LanguageModel, text: Sentences, whole: bool = True) -> Array:
    """The log probability of each word and each sentence's end. Unless `whole`, sentences are fragments."""
    scores = np.zeros(len(text.words) + len(text.offsets) - 1)
    _score_words(model, text, whole, np.zeros(2, STATE), scores)
    return scores


def by_sentence(text: Sentences, scores: Array) -> Array:
    """Sums of what `score_words` gives."""
    return np.add.reduceat(scores, text.offsets[:-1] + np.arange(len(text.offsets) - 1))


def score_sentences(model: LanguageModel, text: Sentences, whole: bool = True) -> Array:
    return by_sentence(text, score_words(model, text, whole))

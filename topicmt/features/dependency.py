"""Dependency structures in the search, and their trigram model (Shen, Xu and Weischedel 2008, section 3).

A word is predicted from its head and the siblings between them, outwards on each side. A score is the log
ratio to the word's probability out of context, so a word that is not yet attached owes nothing.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import END, START, UNKNOWN, Sentences
from topicmt.lm.model import (
    STATE,
    LanguageModel,
    load_language_model,
    score_trigram,
    unigram_key,
)
from topicmt.native.hashing import extend_key
from topicmt.native.jit import Array, Key, Record, inline, int64
from topicmt.native.memo import memo_for, new_memo
from topicmt.rules.table import FIRST_GAP, is_gap
from topicmt.rules.trees import FLOATING, MOST_ROOTS, NO_HEAD, NOUN, OUTSIDE, own_label, tree_field
from topicmt.store.arrays import load_array

LEFT, RIGHT = 0, 1
SIDES_AND_WORDS = 3  # each word has an id as a dependent, and one as a head for each side
_ROOT, _REMEMBERED_PER_WORD = END, 1000  # a sentence's roots are the dependents of no real word
# A row of roots. A lone one can take more dependents: `contexts` has the last two words on each side.
STRUCTURE = np.dtype(
    [("roots", "i4"), ("label", "i4"), ("words", "i4", (MOST_ROOTS,)), ("contexts", "i4", (2, 2))], align=True
)


class DependencyModel(NamedTuple):
    """Without `baselines`, it is not used."""

    lm: LanguageModel
    baselines: Array  # each word's log probability out of context
    memo: Array
    states: Array


def dependency_model(lm: LanguageModel, baselines: Array, words: int) -> DependencyModel:
    """For a sentence of `words` words."""
    return DependencyModel(lm, baselines, new_memo(words * _REMEMBERED_PER_WORD), np.zeros(2, STATE))


def load_dependency_lm(folder: Path) -> tuple[LanguageModel, Array]:
    return load_language_model(folder), load_array(folder, "baselines")


def sequences_of(text: Sentences, heads: Array, vocabulary_size: int) -> Sentences:
    """The model's training text: each head, marked for a side, and then its dependents on that side."""
    starts = np.repeat(text.offsets[:-1], text.lengths())
    places = np.arange(len(starts)) - starts
    rows = np.flatnonzero(heads != places)
    is_root, sides = heads[rows] == NO_HEAD, (heads < places)[rows]
    owners = starts[rows] + heads[rows].clip(0)
    families = 3 * owners + np.where(is_root, 2, sides)
    order = np.lexsort((np.abs(heads - places)[rows], families))
    firsts = np.flatnonzero(np.diff(families[order], prepend=-1))
    marked = np.where(is_root, _ROOT, text.words[owners]) + vocabulary_size * (1 + sides)
    words = np.insert(text.words[rows[order]], firsts, marked[order[firsts]])
    return Sentences(words, np.r_[firsts + np.arange(len(firsts)), len(words)])


@inline
def _open(model: DependencyModel, head: int, side: int, context: Array) -> None:
    context[0], context[1] = START, head + len(model.baselines) * (1 + side)


@inline
def _attach(model: DependencyModel, context: Array, word: int) -> float:
    earlier, last = int64(context[0]), int64(context[1])
    context[0], context[1] = last, word
    slot, is_new = memo_for(model.memo, extend_key(extend_key(unigram_key(word), last), earlier))
    entry = model.memo[slot]
    if is_new:
        entry.first = 0
        if word != UNKNOWN:
            entry.first = score_trigram(model.lm, model.states, earlier, last, word) - model.baselines[word]
    return entry.first


@inline
def head_of(option: Record, place: int) -> int:
    """The symbol that another depends on, or NO_HEAD. The head of a copy or a term is its last word."""
    if option.rule < 0 and option.gaps == 0:
        return NO_HEAD if place == option.length - 1 else option.length - 1
    head = tree_field(option.tree, place)
    return NO_HEAD if head == OUTSIDE else head


@inline
def _read(
    model: DependencyModel, option: Record, symbol: int, fillers: tuple[Record, Record], out: Record
) -> None:
    """The structure that a symbol brings."""
    if is_gap(symbol):
        filler = fillers[symbol - FIRST_GAP]
        out.roots, out.label = filler.roots, filler.label
        for at in range(filler.roots):
            out.words[at] = filler.words[at]
        _copy_contexts(filler, out)
    else:
        word = symbol if symbol < len(model.baselines) else UNKNOWN
        out.roots, out.words[0], out.label = 1, word, NOUN if option.rule < 0 else own_label(option.tree)
        _open(model, word, LEFT, out.contexts[LEFT])
        _open(model, word, RIGHT, out.contexts[RIGHT])


@inline
def _copy_contexts(source: Record, out: Record) -> None:
    for side in range(2):
        out.contexts[side, 0], out.contexts[side, 1] = source.contexts[side, 0], source.contexts[side, 1]


@inline
def _score_root(model: DependencyModel, word: int, spare: Record) -> float:
    _open(model, _ROOT, RIGHT, spare.contexts[RIGHT])
    return _attach(model, spare.contexts[RIGHT], word)


@inline
def _add_roots(model: DependencyModel, own: Record, out: Record, spare: Record) -> float:
    """When the row is full, its first becomes a root of the sentence."""
    score = 0.0
    for word in own.words[: own.roots]:
        if out.roots == MOST_ROOTS:
            score, out.roots = score + _score_root(model, int64(out.words[0]), spare), MOST_ROOTS - 1
            for at in range(out.roots):
                out.words[at] = out.words[at + 1]
        out.words[out.roots], out.roots = word, out.roots + 1
        out.label = own.label if out.roots == 1 else FLOATING
    if own.roots:
        _copy_contexts(own, out)
    return score


@inline
def combine(
    model: DependencyModel,
    option: Record,
    symbols: Array,
    fillers: tuple[Record, Record],
    out: Record,
    spare: Array,
) -> float:
    """The score of a rule's dependencies, or minus infinity if it hangs any on a floating gap."""
    score, head, dependent, out.roots = 0.0, spare[0], spare[1], 0
    for place in range(len(symbols)):
        _read(model, option, int64(symbols[place]), fillers, head)
        for side, first, end, step in ((LEFT, place - 1, -1, -1), (RIGHT, place + 1, len(symbols), 1)):
            for other in range(first, end, step):
                if head_of(option, other) != place:
                    continue
                _read(model, option, int64(symbols[other]), fillers, dependent)
                if head.roots != 1 or dependent.roots == 0:
                    return -np.inf
                for at in range(dependent.roots):
                    word = dependent.words[at if side == RIGHT else dependent.roots - 1 - at]
                    score += _attach(model, head.contexts[side], int64(word))
        if head_of(option, place) == NO_HEAD:
            score += _add_roots(model, head, out, dependent)
    return score


@inline
def score_roots(model: DependencyModel, structure: Record, spare: Record) -> float:
    score = 0.0
    for word in structure.words[: structure.roots]:
        score += _score_root(model, int64(word), spare)
    return score


@inline
def structure_key(structure: Record, key: Key) -> Key:
    for word in structure.words[: structure.roots]:
        key = extend_key(key, word)
    for side in range(2 if structure.roots == 1 else 0):
        key = extend_key(extend_key(key, structure.contexts[side, 0]), structure.contexts[side, 1])
    return extend_key(key, structure.label)

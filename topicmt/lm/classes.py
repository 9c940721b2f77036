"""Word classes by the exchange algorithm (Kneser and Ney 1993). They stand in for parts of speech."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from topicmt.corpus.sentences import END, START, UNKNOWN, Sentences
from topicmt.native.jit import Array, inline, kernel

_RARE, _BOUNDARY, _FIRST_FREE = 0, 1, 2  # classes, and ranks
_MOST_WORDS, _FEWEST_USES, _PASSES = 20_000, 3, 6
_X_LOG_X = np.arange(1 << 14) * np.log(np.arange(1 << 14).clip(1))


class _Neighbours(NamedTuple):
    """The words on one side of each word, and for the word in hand, their counts by class."""

    offsets: Array
    words: Array
    counts: Array
    by_class: Array


class _Exchange(NamedTuple):
    before: _Neighbours
    after: _Neighbours
    classes: Array
    pairs: Array  # [class, next class]
    sizes: Array
    x_log_x: Array


@inline
def _growth(exchange: _Exchange, count: int, added: int) -> float:
    total, table = count + added, exchange.x_log_x
    before = table[count] if count < len(table) else count * np.log(count)
    return (table[total] if total < len(table) else total * np.log(total)) - before


@inline
def _count_by_class(neighbours: _Neighbours, classes: Array, word: int) -> tuple[int, int]:
    """Returns how often the word stands beside itself, and in all."""
    doubled = total = 0
    for number in range(len(neighbours.by_class)):
        neighbours.by_class[number] = 0
    for at in range(neighbours.offsets[word], neighbours.offsets[word + 1]):
        total += neighbours.counts[at]
        if neighbours.words[at] == word:
            doubled = neighbours.counts[at]
        else:
            neighbours.by_class[classes[neighbours.words[at]]] += neighbours.counts[at]
    return doubled, total


@inline
def _add(exchange: _Exchange, own: int, doubled: int, total: int, sign: int) -> None:
    for other in range(len(exchange.sizes)):
        exchange.pairs[other, own] += sign * exchange.before.by_class[other]
        exchange.pairs[own, other] += sign * exchange.after.by_class[other]
    exchange.pairs[own, own] += sign * doubled
    exchange.sizes[own] += sign * total


@inline
def _gain(exchange: _Exchange, own: int, doubled: int, total: int) -> float:
    """In the log likelihood of a class bigram model, from putting the word in hand in this class."""
    before, after, pairs = exchange.before.by_class, exchange.after.by_class, exchange.pairs
    gain = _growth(exchange, pairs[own, own], before[own] + after[own] + doubled)
    for other in range(len(before)):
        if other != own and before[other]:
            gain += _growth(exchange, pairs[other, own], before[other])
        if other != own and after[other]:
            gain += _growth(exchange, pairs[own, other], after[other])
    return gain - 2 * _growth(exchange, exchange.sizes[own], total)


@kernel
def _move_each_word(exchange: _Exchange) -> None:
    for word in range(_FIRST_FREE, len(exchange.classes)):
        _count_by_class(exchange.before, exchange.classes, word)
        doubled, total = _count_by_class(exchange.after, exchange.classes, word)
        _add(exchange, exchange.classes[word], doubled, total, -1)
        best = -np.inf
        for own in range(_FIRST_FREE, len(exchange.sizes)):
            gain = _gain(exchange, own, doubled, total)
            if gain > best:
                best, exchange.classes[word] = gain, own
        _add(exchange, exchange.classes[word], doubled, total, 1)


def induce_classes(text: Sentences, words: int, count: int) -> dict[str, Array]:
    """Each word's class and rank, and each class's commonest word. Rare and unknown words have class 0."""
    uses = np.bincount(text.words, minlength=words)
    ranked = np.argsort(-uses, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(uses >= _FEWEST_USES))]
    ranks = np.full(words, _RARE)
    ranks[ranked], ranks[[START, END]] = _FIRST_FREE + np.arange(len(ranked)), _BOUNDARY
    stream, size = np.insert(ranks[text.words], text.offsets, _BOUNDARY), _FIRST_FREE + len(ranked)
    bigrams = coo_array((np.ones(len(stream) - 1, np.int64), (stream[:-1], stream[1:])), (size, size))
    classes = np.r_[_RARE, _BOUNDARY, _FIRST_FREE + np.arange(len(ranked)) % (count - _FIRST_FREE)]
    pairs = np.bincount(classes[stream[:-1]] * count + classes[stream[1:]], minlength=count**2)
    pairs = pairs.reshape(count, count)
    before, after = (
        _Neighbours(each.indptr.astype(int), each.indices.astype(int), each.data, np.zeros(count, np.int64))
        for each in (bigrams.tocsc(), bigrams.tocsr())
    )
    exchange = _Exchange(before, after, classes, pairs, pairs.sum(axis=1), _X_LOG_X)
    for _ in range(_PASSES):
        _move_each_word(exchange)
    commonest = np.full(count, UNKNOWN, np.int32)
    used, first = np.unique(classes[_FIRST_FREE:], return_index=True)
    commonest[used] = ranked[first]
    return {
        "of_word": classes[ranks].astype(np.uint8),
        "commonest": commonest,
        "ranks": ranks.astype(np.int32),
    }

"""A network that judges two source words: which is translated first, and whether the other comes next.

It sees the words and classes around both, and all those between. Pairwise order follows Tromble and Eisner
(2009), and the next word Goto et al. (2013). Rows are source positions from -1.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.conditions import DISTANCE_KINDS, distances, windows
from topicmt.features.network import (
    Classes,
    Learning,
    add,
    clear,
    climb,
    fetch,
    first_rows,
    sigmoid,
    sum_rows,
)
from topicmt.native.jit import Array, float32, inline, kernel
from topicmt.native.lanes import LANES, load, spread, store, total, where_positive

HIDDEN, REACH = 64, 24  # words further apart are not judged
_SWAPPED, _RIGHT_FOLLOWS, _LEFT_FOLLOWS = range(3)
_OUTPUTS = 3
_OWN_ROWS = _OUTPUTS + REACH  # the outputs', then one for each distance
_WORD_REACH, _CLASS_REACH = 2, 3
UNLINKED = -2.0
_USUAL_LOG_PROBABILITY = -1.5  # of a real jump; taken off, so that jumps still to come are not thought free


class Inputs(NamedTuple):
    """Each position's rows of weights: as the left word, as the right word, and as one between."""

    left: Array
    right: Array
    between: Array


class Orders(NamedTuple):
    offsets: Array  # by sentence
    places: Array  # by position: where it is translated, or UNLINKED
    following: Array  # by position: the one that is entered next, or -1


def _sizes(classes: Classes) -> list[int]:
    words, count = int(classes.ranks.max()) + 1, len(classes.commonest)
    around = [words] * (2 * _WORD_REACH + 1) + [count] * (2 * _CLASS_REACH + 1) + [DISTANCE_KINDS] * 2
    return [_OWN_ROWS, *around, *around, words, count]


class OrderLayout:
    """Which rows stand for which inputs."""

    def __init__(self, classes: Classes) -> None:
        self._classes, self._firsts = classes, first_rows(_sizes(classes))
        self.shape = int(self._firsts[-1]), HIDDEN

    def inputs(self, source: Sentences) -> Inputs:
        words = windows(source, _CLASS_REACH)
        near = words[:, _CLASS_REACH - _WORD_REACH : _CLASS_REACH + _WORD_REACH + 1]
        around = np.hstack(
            [self._classes.ranks[near], self._classes.of_word[words], distances(source)], dtype=np.int32
        )
        own = np.ascontiguousarray(around[:, [_WORD_REACH, 2 * _WORD_REACH + 1 + _CLASS_REACH]])
        left, right = self._firsts[1:-3].reshape(2, -1)
        return Inputs(around + left, around + right, own + self._firsts[-3:-1])


class _Layers(NamedTuple):
    """A pair's hidden layer is its left word's row, its right word's and its distance's."""

    left: Array
    right: Array
    own: Array
    running: Array  # one row


def _layers(positions: int) -> _Layers:
    return _Layers(*(np.zeros((rows, HIDDEN), np.float32) for rows in (positions, positions, _OWN_ROWS, 1)))


@inline
def _embed(rows: Array, inputs: Inputs, first: int, end: int, out: _Layers) -> None:
    """The words between are the difference of two running sums."""
    clear(out.running, 0)
    for at in range(first, end):
        for role in inputs:
            for row in role[min(at + 1, end - 1)]:
                fetch(rows, row)
        sum_rows(out.left, at - first, rows, inputs.left[at])
        sum_rows(out.right, at - first, rows, inputs.right[at])
        add(out.right, at - first, out.running, 0, 1)
        for row in inputs.between[at]:
            add(out.running, 0, rows, row, 1)
        add(out.left, at - first, out.running, 0, -1)


@inline
def _hidden(rows: Array, layers: _Layers, left: int, right: int, at: int) -> Array:
    sums = load(layers.left, left * HIDDEN + at) + load(layers.right, right * HIDDEN + at)
    sums = sums + load(rows, (_OUTPUTS + right - left - 1) * HIDDEN + at)
    return where_positive(sums, sums)


@inline
def _judge(rows: Array, layers: _Layers, left: int, right: int) -> tuple[float, float, float]:
    swapped = forward = backward = spread(0)
    for at in range(0, HIDDEN, LANES):
        hidden = _hidden(rows, layers, left, right, at)
        swapped = swapped + hidden * load(rows, _SWAPPED * HIDDEN + at)
        forward = forward + hidden * load(rows, _RIGHT_FOLLOWS * HIDDEN + at)
        backward = backward + hidden * load(rows, _LEFT_FOLLOWS * HIDDEN + at)
    return sigmoid(total(swapped)), sigmoid(total(forward)), sigmoid(total(backward))


@inline
def _add_lanes(rows: Array, row: int, at: int, lanes: Array) -> None:
    store(rows, row * HIDDEN + at, load(rows, row * HIDDEN + at) + lanes)


@inline
def _blame(
    rows: Array, layers: _Layers, left: int, right: int, errors: tuple[float, ...], slopes: _Layers
) -> None:
    for at in range(0, HIDDEN, LANES):
        hidden, slope = _hidden(rows, layers, left, right, at), spread(0)
        for output in range(_OUTPUTS):
            slope = slope + load(rows, output * HIDDEN + at) * errors[output]
            _add_lanes(slopes.own, output, at, hidden * errors[output])
        slope = where_positive(hidden, slope)
        _add_lanes(slopes.left, left, at, slope)
        _add_lanes(slopes.right, right, at, slope)
        _add_lanes(slopes.own, _OUTPUTS + right - left - 1, at, slope)


@inline
def _update(
    learning: Learning, inputs: Inputs, first: int, end: int, own_rows: Array, slopes: _Layers
) -> None:
    clear(slopes.running, 0)
    for at in range(end - first - 1, -1, -1):
        add(slopes.running, 0, slopes.left, at, -1)
        climb(learning, inputs.between[first + at], slopes.running, 0, 1)
        add(slopes.running, 0, slopes.right, at, 1)
        climb(learning, inputs.left[first + at], slopes.left, at, 1)
        climb(learning, inputs.right[first + at], slopes.right, at, 1)
        clear(slopes.left, at)
        clear(slopes.right, at)
    for row in range(min(_OWN_ROWS, _OUTPUTS + end - first - 1)):
        climb(learning, own_rows[row : row + 1], slopes.own, row, 1)
        clear(slopes.own, row)


@kernel
def _learn(
    learning: Learning, inputs: Inputs, orders: Orders, own_rows: Array, layers: _Layers, slopes: _Layers
) -> float:
    loss = 0.0
    for sentence in range(len(orders.offsets) - 1):
        first, end = orders.offsets[sentence], orders.offsets[sentence + 1]
        places, following = orders.places[first:end], orders.following[first:end]
        _embed(learning.rows, inputs, first, end, layers)
        for left in range(end - first):
            for right in range(left + 1, min(left + REACH + 1, end - first)):
                swapped, forward, backward = _judge(learning.rows, layers, left, right)
                is_tie = min(places[left], places[right]) == UNLINKED or places[left] == places[right]
                errors = (
                    float32((0.5 if is_tie else places[left] > places[right]) - swapped),
                    float32((following[left] == first + right) - forward),
                    float32((following[right] == first + left) - backward),
                )
                loss += errors[0] ** 2 + errors[1] ** 2 + errors[2] ** 2
                _blame(learning.rows, layers, left, right, errors, slopes)
        _update(learning, inputs, first, end, own_rows, slopes)
    return loss


def learn_orders(learning: Learning, inputs: Inputs, orders: Orders) -> float:
    """A step for each sentence. Returns the squared error for each position, as it was before its step."""
    longest = int(np.diff(orders.offsets).max())
    own_rows = np.arange(_OWN_ROWS, dtype=np.int32)
    return _learn(learning, inputs, orders, own_rows, _layers(longest), _layers(longest)) / len(orders.places)


@kernel
def _score(rows: Array, inputs: Inputs, layers: _Layers, regrets: Array, jumps: Array) -> None:
    _embed(rows, inputs, 0, len(jumps), layers)
    for left in range(len(jumps)):
        for right in range(left + 1, min(left + REACH + 1, len(jumps))):
            swapped, forward, backward = _judge(rows, layers, left, right)
            distance = right - left
            jumps[left, REACH + distance], jumps[right, REACH - distance] = forward, backward
            if left:
                lead = (2 * swapped - 1) / np.sqrt(distance)
                regrets[left - 1, REACH + distance], regrets[right - 1, REACH - distance] = (
                    max(lead, 0),
                    max(-lead, 0),
                )


def judge_orders(rows: Array, inputs: Inputs) -> tuple[Array, Array]:
    """Both by position, then by distance from -REACH.

    The regret of translating a word before another is how far likelier the other order is. A jump's score
    is its log probability, and its positions start from -1.
    """
    jumps = np.zeros((len(inputs.left), 2 * REACH + 1), np.float32)
    regrets = np.zeros_like(jumps[1:])
    _score(rows, inputs, _layers(len(jumps)), regrets, jumps)
    return regrets, np.log(jumps / (jumps.sum(axis=1, keepdims=True) + 0.1) + 1e-4) - _USUAL_LOG_PROBABILITY

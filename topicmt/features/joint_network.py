"""A neural joint model (Devlin et al. 2014): a target word, given the one before and the source around it.

It learns to tell each word from others that the same source word led to (Zhang et al. 2015). So its output
is a log ratio to that word's probability out of context, and needs no normalising.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.features.conditions import JUMP_KINDS, windows
from topicmt.features.network import (
    Classes,
    Learning,
    add,
    clear,
    climb,
    dot,
    fetch,
    first_rows,
    sigmoid,
    sum_rows,
)
from topicmt.native.grouping import order_by
from topicmt.native.jit import Array, inline, kernel, read_only
from topicmt.native.lanes import LANES, load, store, where_positive

HIDDEN = 96
_WORD_REACH, _CLASS_REACH, _RIVALS = 4, 2, 4
_LOG_RIVALS = np.log(_RIVALS)
_LAST_WORD, _LAST_CLASS, _LAST_SOURCE, _JUMP, _OUTPUT = range(5)
_HIDDEN_ROW, _SLOPE_ROW = 0, 1


class JointNetwork(NamedTuple):
    """For one sentence. Without rows, it is not used."""

    rows: Array
    firsts: Array  # of the rows of the history's inputs, and of the outputs
    source_ranks: Array
    target_ranks: Array
    of_source: Array  # by position from -1: the source's part of the hidden layer
    hidden: Array


NO_NETWORK = JointNetwork(
    read_only(np.float32).reshape(0, HIDDEN),
    np.zeros(0, np.int32),
    read_only(np.int32),
    read_only(np.int32),
    *np.zeros((2, 1, HIDDEN), np.float32),
)


@kernel
def _sum_each(rows: Array, inputs: Array, out: Array) -> None:
    for at in range(len(inputs)):
        for row in inputs[min(at + 1, len(inputs) - 1)]:
            fetch(rows, row)
        sum_rows(out, at, rows, inputs[at])


class JointLayout:
    """Which rows stand for which inputs."""

    def __init__(self, source: Classes, target: Classes) -> None:
        self._source, self._target = source, target
        sources, targets = (int(each.ranks.max()) + 1 for each in (source, target))
        sizes = [targets, len(target.commonest), sources, JUMP_KINDS, targets]
        sizes += [sources] * (2 * _WORD_REACH + 1) + [len(source.commonest)] * (2 * _CLASS_REACH + 1)
        self._firsts = first_rows(sizes)
        self.shape = int(self._firsts[-1]), HIDDEN

    def _of_source(self, source: Sentences) -> Array:
        words = windows(source, _WORD_REACH)
        near = words[:, _WORD_REACH - _CLASS_REACH : _WORD_REACH + _CLASS_REACH + 1]
        return (
            np.hstack([self._source.ranks[words], self._source.of_word[near]])
            + self._firsts[_OUTPUT + 1 : -1]
        )

    def examples(self, source: Sentences, events: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """From bigram events, shuffled: the rows of the inputs, and of the word and then its rivals."""
        events = events[random.permutation(len(events))]
        history, around = events["history"], self._of_source(source)[events["row"]]
        history[:, _LAST_WORD] = self._target.ranks[history[:, _LAST_WORD]]
        history[:, _LAST_SOURCE] = self._source.ranks[history[:, _LAST_SOURCE]]
        own = around[:, _WORD_REACH] - self._firsts[_OUTPUT + 1 + _WORD_REACH]
        order, bounds = order_by(own, int(own.max()) + 1)
        words = self._target.ranks[events["outcome"]] + self._firsts[_OUTPUT]
        drawn = (
            bounds[own, None]
            + random.integers(1 << 31, size=(len(own), _RIVALS)) % np.diff(bounds)[own, None]
        )
        return np.hstack([history + self._firsts[:_OUTPUT], around]), np.column_stack(
            [words, words[order][drawn]]
        )

    def for_sentence(self, rows: Array, source: Sentences) -> JointNetwork:
        inputs = self._of_source(source)
        of_source, hidden = np.empty((len(inputs), HIDDEN), np.float32), np.empty((1, HIDDEN), np.float32)
        _sum_each(rows, inputs, of_source)
        return JointNetwork(rows, self._firsts, self._source.ranks, self._target.ranks, of_source, hidden)


@inline
def _keep_where_active(layers: Array, row: int) -> None:
    for at in range(0, HIDDEN, LANES):
        own = row * HIDDEN + at
        store(layers, own, where_positive(load(layers, _HIDDEN_ROW * HIDDEN + at), load(layers, own)))


@kernel
def _learn(learning: Learning, inputs: Array, outputs: Array, layers: Array, errors: Array) -> float:
    rows, loss = learning.rows, 0.0
    for at in range(len(inputs)):
        for ahead in (inputs, outputs):
            for row in ahead[min(at + 1, len(inputs) - 1)]:
                fetch(rows, row)
        sum_rows(layers, _HIDDEN_ROW, rows, inputs[at])
        _keep_where_active(layers, _HIDDEN_ROW)
        clear(layers, _SLOPE_ROW)
        for rank, row in enumerate(outputs[at]):
            errors[rank] = (rank == 0) - sigmoid(dot(layers, _HIDDEN_ROW, rows, row) - _LOG_RIVALS)
            add(layers, _SLOPE_ROW, rows, row, errors[rank])
            loss += errors[rank] ** 2
        for rank in range(len(errors)):
            climb(learning, outputs[at, rank : rank + 1], layers, _HIDDEN_ROW, errors[rank])
        _keep_where_active(layers, _SLOPE_ROW)
        climb(learning, inputs[at], layers, _SLOPE_ROW, 1)
    return loss


def learn_words(learning: Learning, inputs: Array, outputs: Array) -> float:
    """A step for each example. Returns their mean squared error, as it was before each one's step."""
    layers, errors = np.zeros((2, HIDDEN), np.float32), np.zeros(1 + _RIVALS, np.float32)
    return _learn(learning, inputs, outputs, layers, errors) / len(inputs)


@inline
def _rank(ranks: Array, word: int) -> int:
    return ranks[word if word < len(ranks) else UNKNOWN]


@inline
def score_in_network(network: JointNetwork, row: int, history: tuple[int, ...], word: int) -> float:
    """`history` is as the count-based bigram model has it."""
    hidden, rows, firsts = network.hidden, network.rows, network.firsts
    output = firsts[_OUTPUT] + _rank(network.target_ranks, word)
    fetch(rows, output)
    clear(hidden, _HIDDEN_ROW)
    add(hidden, _HIDDEN_ROW, network.of_source, row, 1)
    if history[_LAST_WORD] >= 0:
        add(
            hidden,
            _HIDDEN_ROW,
            rows,
            firsts[_LAST_WORD] + _rank(network.target_ranks, history[_LAST_WORD]),
            1,
        )
        add(hidden, _HIDDEN_ROW, rows, firsts[_LAST_CLASS] + history[_LAST_CLASS], 1)
        add(hidden, _HIDDEN_ROW, rows, firsts[_LAST_SOURCE] + network.source_ranks[history[_LAST_SOURCE]], 1)
        add(hidden, _HIDDEN_ROW, rows, firsts[_JUMP] + history[_JUMP], 1)
    _keep_where_active(hidden, _HIDDEN_ROW)
    return dot(hidden, _HIDDEN_ROW, rows, output)

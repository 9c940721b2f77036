"""A neural joint model (Devlin et al. 2014): a target word, given the one before and the encoded source.

It learns to tell each word from others that the same source word led to (Zhang et al. 2015). So its output
is a log ratio to that word's probability out of context, and needs no normalising.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import UNKNOWN
from topicmt.features.conditions import JUMP_KINDS
from topicmt.features.network import Classes, add, clear, dot, fetch, first_rows
from topicmt.native.jit import Array, inline, read_only
from topicmt.native.lanes import LANES, load, store, where_positive

LAST_WORD, _LAST_CLASS, LAST_SOURCE, _JUMP, OUTPUT = range(5)
HIDDEN_ROW = 0


class JointNetwork(NamedTuple):
    """For one sentence. Without rows, it is not used."""

    rows: Array
    firsts: Array  # of the rows of the history's inputs, and of the outputs
    source_ranks: Array
    target_ranks: Array
    encoded: Array  # by position from -1: the source's part of the hidden layer
    hidden: Array


NO_NETWORK = JointNetwork(
    read_only(np.float32).reshape(0, LANES),
    np.zeros(0, np.int32),
    read_only(np.int32),
    read_only(np.int32),
    *np.zeros((2, 1, LANES), np.float32),
)


def joint_firsts(source: Classes, target: Classes) -> Array:
    sources, targets = (int(each.ranks.max()) + 1 for each in (source, target))
    return first_rows([targets, len(target.commonest), sources, JUMP_KINDS, targets])


@inline
def keep_where_active(layers: Array, row: int) -> None:
    width = layers.shape[1]
    for at in range(0, width, LANES):
        own = row * width + at
        store(layers, own, where_positive(load(layers, HIDDEN_ROW * width + at), load(layers, own)))


@inline
def _rank(ranks: Array, word: int) -> int:
    return ranks[word if word < len(ranks) else UNKNOWN]


@inline
def score_in_network(network: JointNetwork, row: int, history: tuple[int, ...], word: int) -> float:
    """`history` is as the count-based bigram model has it."""
    hidden, rows, firsts = network.hidden, network.rows, network.firsts
    output = firsts[OUTPUT] + _rank(network.target_ranks, word)
    fetch(rows, output)
    clear(hidden, HIDDEN_ROW)
    add(hidden, HIDDEN_ROW, network.encoded, row, 1)
    if history[LAST_WORD] >= 0:
        add(hidden, HIDDEN_ROW, rows, firsts[LAST_WORD] + _rank(network.target_ranks, history[LAST_WORD]), 1)
        add(hidden, HIDDEN_ROW, rows, firsts[_LAST_CLASS] + history[_LAST_CLASS], 1)
        add(hidden, HIDDEN_ROW, rows, firsts[LAST_SOURCE] + network.source_ranks[history[LAST_SOURCE]], 1)
        add(hidden, HIDDEN_ROW, rows, firsts[_JUMP] + history[_JUMP], 1)
    keep_where_active(hidden, HIDDEN_ROW)
    return dot(hidden, HIDDEN_ROW, rows, output)

"""What the joint network learns from, and its gradients."""

from typing import NamedTuple

import numpy as np

from topicmt.features.conditions import OWN_WORD
from topicmt.features.events import Linked, events_of
from topicmt.features.joint_network import (
    HIDDEN_ROW,
    LAST_SOURCE,
    LAST_WORD,
    OUTPUT,
    joint_firsts,
    keep_where_active,
)
from topicmt.features.network import Classes, add, clear, dot, fetch, sigmoid, sum_rows
from topicmt.native.grouping import order_by
from topicmt.native.jit import Array, kernel
from topicmt.tune.networks.steps import Batch, Rows, climb, untrained_rows

_HIDDEN, _RATE, _RIVALS = 128, 0.06, 8
_SLOPE_ROW = 1


class _Examples(NamedTuple):
    """One for each target word."""

    positions: Array  # in the source
    inputs: Array  # the rows of its history
    outputs: Array  # its own row, then its rivals'


@kernel
def _learn(
    learnt: Rows,
    rate: float,
    encoded: Array,
    examples: _Examples,
    layers: Array,
    errors: Array,
    slopes: Array,
) -> float:
    rows, loss, (positions, inputs, outputs) = learnt.rows, 0.0, examples
    log_rivals = np.log(len(errors) - 1)
    for at in range(len(inputs)):
        for ahead in (inputs, outputs):
            for row in ahead[min(at + 1, len(inputs) - 1)]:
                fetch(rows, row)
        sum_rows(layers, HIDDEN_ROW, rows, inputs[at])
        add(layers, HIDDEN_ROW, encoded, positions[at], 1)
        keep_where_active(layers, HIDDEN_ROW)
        clear(layers, _SLOPE_ROW)
        for rank, row in enumerate(outputs[at]):
            errors[rank] = (rank == 0) - sigmoid(dot(layers, HIDDEN_ROW, rows, row) - log_rivals)
            add(layers, _SLOPE_ROW, rows, row, errors[rank])
            loss += errors[rank] ** 2
        for rank in range(len(errors)):
            climb(learnt, rate, outputs[at, rank : rank + 1], layers, HIDDEN_ROW, errors[rank])
        keep_where_active(layers, _SLOPE_ROW)
        climb(learnt, rate, inputs[at], layers, _SLOPE_ROW, 1)
        add(slopes, positions[at], layers, _SLOPE_ROW, 1)
    return loss


class JointTraining:
    inputs = _HIDDEN

    def __init__(self, source: Classes, target: Classes, random: np.random.Generator) -> None:
        self._source, self._target, self._firsts = source, target, joint_firsts(source, target)
        self._random = random
        self._learnt = untrained_rows(self._firsts[-1], _HIDDEN, random)
        self.rows = self._learnt.rows

    def read(self, text: Linked) -> None:
        events = events_of(text, "bigram")
        history, own = events["history"], self._source.ranks[text.around[events["row"], OWN_WORD]]
        history[:, LAST_WORD] = self._target.ranks[history[:, LAST_WORD]]
        history[:, LAST_SOURCE] = self._source.ranks[history[:, LAST_SOURCE]]
        order, bounds = order_by(own, int(own.max()) + 1)
        words = self._target.ranks[events["outcome"]] + self._firsts[OUTPUT]
        drawn = self._random.integers(1 << 31, size=(len(own), _RIVALS)) % np.diff(bounds)[own, None]
        outputs = np.column_stack([words, words[order][bounds[own, None] + drawn]])
        self._offsets = text.target.offsets
        self._examples = _Examples(events["row"], history + self._firsts[:OUTPUT], outputs)

    def step(self, batch: Batch, encoded: Array, slopes: Array, pace: float) -> float:
        words = slice(*self._offsets[[batch.sentences.start, batch.sentences.stop]])
        positions, inputs, outputs = (each[words] for each in self._examples)
        examples = _Examples(positions - batch.positions.start, inputs, outputs)
        layers, errors = np.zeros((2, _HIDDEN), np.float32), np.zeros(1 + _RIVALS, np.float32)
        return _learn(self._learnt, _RATE * pace, encoded, examples, layers, errors, slopes)

"""Steps up a gradient. Each weight moves by less, the more it has moved of late."""

from typing import NamedTuple

import numpy as np

from topicmt.features.encoder import Inputs
from topicmt.features.network import add, dot
from topicmt.native.jit import Array, float32, inline, kernel

_ROW_FORGETTING, _LEAST_SQUARES, _FIRST_SPREAD = 0.999, 1e-3, 0.05
_ADAM_RATE, _MOMENTUM, _FORGETTING = 0.002, 0.9, 0.99


class Batch(NamedTuple):
    """A step's share of the text in hand."""

    sentences: slice
    positions: slice
    inputs: Inputs


class Rows(NamedTuple):
    """Weights of which a step touches only a few rows."""

    rows: Array
    squares: Array  # of each row's recent gradients


def untrained_rows(count: int, width: int, random: np.random.Generator) -> Rows:
    return Rows(
        random.standard_normal((count, width), np.float32) * _FIRST_SPREAD, np.zeros(count, np.float32)
    )


@inline
def climb(learnt: Rows, rate: float, chosen: Array, slopes: Array, slope_row: int, scale: float) -> None:
    """RMSProp, with one mean square for a whole row."""
    square = scale * scale * dot(slopes, slope_row, slopes, slope_row) / slopes.shape[1]
    for row in chosen:
        learnt.squares[row] = _ROW_FORGETTING * learnt.squares[row] + square
        add(learnt.rows, row, slopes, slope_row, scale * rate / np.sqrt(learnt.squares[row] + _LEAST_SQUARES))


@kernel
def climb_each(learnt: Rows, rate: float, rows: Array, slopes: Array) -> None:
    for at in range(len(rows)):
        climb(learnt, rate, rows[at], slopes, at, 1)


@kernel
def _adam(weights: Array, slopes: Array, means: Array, squares: Array, rate: float) -> None:
    for at in range(len(weights)):
        means[at] += float32(1 - _MOMENTUM) * (slopes[at] - means[at])
        squares[at] += float32(1 - _FORGETTING) * (slopes[at] * slopes[at] - squares[at])
        weights[at] += float32(rate) * means[at] / np.sqrt(squares[at] + float32(1e-10))


class Adam:
    """For weights that every step touches. The pace must rise from 0."""

    def __init__(self, weights: Array) -> None:
        self._weights = weights.ravel()
        self._means, self._squares = np.zeros((2, weights.size), np.float32)

    def step(self, gradient: Array, pace: float) -> None:
        _adam(self._weights, gradient.ravel(), self._means, self._squares, _ADAM_RATE * pace)

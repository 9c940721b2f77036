"""Rows of weights, as the networks use them: an input adds its row to a layer, and an output is a row."""

from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import offsets_of
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, float32, inline
from topicmt.native.lanes import LANES, load, spread, store, total

_FLOATS_PER_CACHE_LINE = 16


class Classes(NamedTuple):
    of_word: Array
    commonest: Array  # each class's commonest word, which names it
    ranks: Array  # by word, from 0 for all the rare ones


def first_rows(sizes: list[int]) -> Array:
    """Where the rows of inputs with this many values each start, and the last end."""
    return offsets_of(sizes).astype(np.int32)


@inline
def fetch(rows: Array, row: int) -> None:
    for at in range(0, rows.shape[1], _FLOATS_PER_CACHE_LINE):
        prefetch(rows, row * rows.shape[1] + at)


@inline
def clear(rows: Array, row: int) -> None:
    for at in range(0, rows.shape[1], LANES):
        store(rows, row * rows.shape[1] + at, spread(0))


@inline
def add(out: Array, out_row: int, rows: Array, row: int, scale: float) -> None:
    width = rows.shape[1]
    for at in range(0, width, LANES):
        own = out_row * width + at
        store(out, own, load(out, own) + load(rows, row * width + at) * scale)


@inline
def sum_rows(out: Array, out_row: int, rows: Array, chosen: Array) -> None:
    clear(out, out_row)
    for row in chosen:
        add(out, out_row, rows, row, 1)


@inline
def dot(left: Array, left_row: int, right: Array, right_row: int) -> float:
    width, sums = left.shape[1], spread(0)
    for at in range(0, width, LANES):
        sums = sums + load(left, left_row * width + at) * load(right, right_row * width + at)
    return total(sums)


@inline
def sigmoid(value: float) -> float:
    return float32(1) / (float32(1) + np.exp(-float32(min(max(value, -20), 20))))

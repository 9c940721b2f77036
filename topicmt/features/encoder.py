"""Reads whole source sentences, and gives each position a vector that knows all of its sentence.

A layer carries a gated running mean in each direction. The gates do not depend on the
mean, so all the costly work is a few matrix products over every position at once.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.conditions import DISTANCE_KINDS, distances, windows
from topicmt.features.network import Classes, first_rows, sum_rows
from topicmt.native.jit import Array, inline, kernel
from topicmt.native.lanes import LANES, load, spread, store


class Encoder(NamedTuple):
    """The last row of each matrix is its bias."""

    embeddings: Array
    proposing: Array  # by layer: from a position to its gates, and the values that they let in
    merging: Array  # by layer: from a position and the two means to what is added to it
    output: Array


class Inputs(NamedTuple):
    """Each sentence has a position for its start, and then one for each word."""

    rows: Array  # by position, in the embeddings
    offsets: Array


class Layer(NamedTuple):
    """What a layer worked out, by position."""

    given: Array
    proposals: Array  # gates from -1 to 1, then values
    means: Array  # of the positions before, then of those after
    added: Array


class Reader:
    """From words to an encoder's inputs."""

    def __init__(self, classes: Classes) -> None:
        sizes = [int(classes.ranks.max()) + 1, len(classes.commonest), DISTANCE_KINDS, DISTANCE_KINDS]
        self._classes, self._firsts, self.rows = classes, first_rows(sizes)[:-1], sum(sizes)

    def inputs(self, source: Sentences) -> Inputs:
        words = windows(source, 0)
        rows = np.hstack([self._classes.ranks[words], self._classes.of_word[words], distances(source)])
        return Inputs((rows + self._firsts).astype(np.int32), source.offsets + np.arange(len(source.offsets)))


@kernel
def _embed(embeddings: Array, rows: Array, out: Array) -> None:
    for at in range(len(rows)):
        sum_rows(out, at, embeddings, rows[at])


@inline
def reading_order(offsets: Array, sentence: int, is_forward: bool) -> range:
    first, end = offsets[sentence], offsets[sentence + 1]
    return range(first, end, 1) if is_forward else range(end - 1, first - 1, -1)


@inline
def proposal_at(proposals: Array, position: int, column: int) -> tuple[Array, Array]:
    width = proposals.shape[1]
    return load(proposals, position * width + column), load(proposals, position * width + width // 2 + column)


@kernel
def _carry(proposals: Array, offsets: Array, means: Array) -> None:
    width = means.shape[1]
    for sentence in range(len(offsets) - 1):
        for column in range(0, width, LANES):
            mean = spread(0)
            for position in reading_order(offsets, sentence, column < width // 2):
                store(means, position * width + column, mean)
                gate, value = proposal_at(proposals, position, column)
                mean = mean + (gate + 1) * 0.5 * (value - mean)


@kernel
def _multiply(given: Array, matrix: Array, out: Array) -> None:
    width = matrix.shape[1]
    for position in range(len(given)):
        for column in range(0, width, 2 * LANES):
            low = high = spread(0)
            for row in range(len(matrix)):
                low = low + load(matrix, row * width + column) * given[position, row]
                high = high + load(matrix, row * width + column + LANES) * given[position, row]
            store(out, position * width + column, low)
            store(out, position * width + column + LANES, high)


def _product(given: Array, matrix: Array) -> Array:
    """For translating, where BLAS would set threads of its own against ours."""
    out = np.empty((len(given), matrix.shape[1]), np.float32)
    _multiply(given, matrix, out)
    return out


def encode(encoder: Encoder, inputs: Inputs, layers: list[Layer] | None = None) -> tuple[Array, Array]:
    """The output, and the last layer's vectors. Training collects `layers`."""
    width, times = encoder.embeddings.shape[1], _product if layers is None else np.matmul
    vectors = np.empty((len(inputs.rows), width), np.float32)
    _embed(encoder.embeddings, inputs.rows, vectors)
    for proposing, merging in zip(encoder.proposing, encoder.merging, strict=True):
        proposals, means = np.tanh(times(vectors, proposing[:-1]) + proposing[-1]), np.empty_like(vectors)
        _carry(proposals, inputs.offsets, means)
        added = np.maximum(times(vectors, merging[:width]) + times(means, merging[width:-1]) + merging[-1], 0)
        if layers is not None:
            layers.append(Layer(vectors, proposals, means, added))
        vectors = vectors + added
    return times(vectors, encoder.output[:-1]) + encoder.output[-1], vectors

"""Back-propagation through the encoder."""

from typing import NamedTuple

import numpy as np

from topicmt.features.encoder import Encoder, Inputs, Layer, Reader, proposal_at, reading_order
from topicmt.native.jit import Array, kernel
from topicmt.native.lanes import LANES, load, spread, store
from topicmt.tune.networks.steps import Adam, climb_each, untrained_rows

_EMBEDDING_RATE = 0.05


class Gradients(NamedTuple):
    proposing: Array
    merging: Array
    output: Array


@kernel
def _carry_back(layer: Layer, offsets: Array, of_means: Array, of_proposals: Array) -> None:
    """From the slopes of the means to those of the proposals, before their tanh."""
    width, one = of_means.shape[1], spread(1)
    for sentence in range(len(offsets) - 1):
        for column in range(0, width, LANES):
            of_next = spread(0)
            for position in reading_order(offsets, sentence, column >= width // 2):
                gate, value = proposal_at(layer.proposals, position, column)
                share, own = (gate + 1) * 0.5, position * width + column
                of_gate = of_next * (value - load(layer.means, own)) * 0.5
                store(of_proposals, 2 * position * width + column, of_gate * (one - gate * gate))
                store(
                    of_proposals, (2 * position + 1) * width + column, of_next * share * (one - value * value)
                )
                of_next = load(of_means, own) + of_next * (one - share)


def _through(given: Array, matrix: Array, slopes: Array, gradient: Array) -> Array:
    """From the slopes of `given @ matrix`: writes the matrix's gradient, and returns those of `given`."""
    width = given.shape[1]
    np.matmul(given.T, slopes, out=gradient[:width])
    if len(matrix) > width:
        gradient[width] = slopes.sum(axis=0)
    return slopes @ matrix[:width].T


def propagate(
    encoder: Encoder, offsets: Array, layers: list[Layer], last: Array, slopes: Array, gradients: Gradients
) -> Array:
    """From the output's slopes: writes the matrices' gradients, and returns the embedded inputs' slopes."""
    width, slopes = last.shape[1], _through(last, encoder.output, slopes, gradients.output)
    for number, layer in reversed(list(enumerate(layers))):
        merging, of_merging = encoder.merging[number], gradients.merging[number]
        of_added, of_proposals = slopes * (layer.added > 0), np.empty_like(layer.proposals)
        of_means = _through(layer.means, merging[width:], of_added, of_merging[width:])
        _carry_back(layer, offsets, of_means, of_proposals)
        slopes += _through(layer.given, merging[:width], of_added, of_merging[:width])
        slopes += _through(layer.given, encoder.proposing[number], of_proposals, gradients.proposing[number])
    return slopes


class EncoderTraining:
    def __init__(
        self, reader: Reader, width: int, depth: int, outputs: int, random: np.random.Generator
    ) -> None:
        def matrices(*shape: int) -> Array:
            return random.standard_normal(shape, np.float32) * (0.5 / shape[-2]) ** 0.5

        self._embeddings = untrained_rows(reader.rows, width, random)
        proposing, merging = matrices(depth, width + 1, 2 * width), matrices(depth, 2 * width + 1, width)
        # Gates start from nearly shut to nearly open, so that the means have memories of every length.
        proposing[:, -1, :width] = np.tile(np.linspace(-1.5, 1.5, width // 2), 2)
        dense = proposing, merging, matrices(width + 1, outputs)
        self.encoder = Encoder(self._embeddings.rows, *dense)
        self._gradients, self._adams = Gradients(*map(np.zeros_like, dense)), list(map(Adam, dense))

    def step(self, inputs: Inputs, layers: list[Layer], last: Array, slopes: Array, pace: float) -> None:
        """`pace` is the share of the full rate."""
        slopes = propagate(self.encoder, inputs.offsets, layers, last, slopes, self._gradients)
        climb_each(self._embeddings, _EMBEDDING_RATE * pace, inputs.rows, slopes)
        for adam, gradient in zip(self._adams, self._gradients, strict=True):
            adam.step(gradient, pace)

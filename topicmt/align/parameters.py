"""The aligner's parameters, apart from its table of word pairs, and the M-step that gives them."""

from typing import NamedTuple

import numpy as np

from topicmt.align.hmm import Jumps
from topicmt.native.jit import Array
from topicmt.native.lanes import LANES

MAX_SENTENCE_WORDS = 1000
JUMP_CLASSES = 64  # the sentence's start, each of the commonest words, and all others
_REACH = MAX_SENTENCE_WORDS + 2 * LANES
_DISTANCES = np.arange(-_REACH, _REACH)
# Short jumps each have their own weight; longer ones share it with their neighbours.
_JUMP_BINS = np.digitize(_DISTANCES, np.r_[-64, -40, -27, -19, -14, -10, -7:9, 11, 15, 20, 28, 41, 65])
_CLASS_PRIOR = 200  # the jumps that a class borrows from all classes together
_EMPTY_PROBABILITY = 0.2
_SMOOTHING = 5  # counts added to each word's translations: half shared out by frequency, half evenly
_JUMP_FLOOR = 1e-5
_DIAGONAL_PULL = 0.7  # before any jump is counted, weight falls with this power of the distance


class Totals(NamedTuple):
    """Expected counts for one side's words. Totals add."""

    tokens: Array
    linked: Array
    jumps: Array  # [class, distance], with this side as the states


class Side(NamedTuple):
    """One side's parameters.

    p(observation | state) is (pair count + the observation's prior) * the state's scale.
    """

    scales: Array
    priors: Array
    empty_emissions: Array
    jump_weights: Array


def no_totals(forms: int) -> Totals:
    return Totals(np.zeros(forms), np.zeros(forms), np.zeros((JUMP_CLASSES, len(_DISTANCES))))


def _jump_weights(counts: Array) -> Array:
    binned = np.add.reduceat(counts, np.flatnonzero(np.diff(_JUMP_BINS, prepend=-1)), axis=1)
    widths = np.minimum(np.bincount(_JUMP_BINS), 64)
    pull = (1 + abs(_DISTANCES - 1)) ** -_DIAGONAL_PULL
    near_diagonal = np.bincount(_JUMP_BINS, pull) * widths / np.bincount(_JUMP_BINS)
    shared = binned.sum(axis=0) + _CLASS_PRIOR * near_diagonal / near_diagonal.sum()
    smoothed = binned + _CLASS_PRIOR * shared / shared.sum()
    smoothed = smoothed / smoothed.sum(axis=1, keepdims=True) / widths
    return np.ascontiguousarray(smoothed[:, _JUMP_BINS] + _JUMP_FLOOR, np.float32)


def maximise(totals: Totals) -> Side:
    frequencies = (totals.tokens + 1) / (totals.tokens + 1).sum()
    unlinked = np.maximum(totals.tokens - totals.linked, 0) + 0.1
    odds = _EMPTY_PROBABILITY / (1 - _EMPTY_PROBABILITY)
    return Side(
        scales=(1 / (totals.linked + _SMOOTHING)).astype(np.float32),
        priors=(_SMOOTHING * (frequencies + 1 / len(frequencies)) / 2).astype(np.float32),
        empty_emissions=(odds * unlinked / unlinked.sum()).astype(np.float32),
        jump_weights=_jump_weights(totals.jumps),
    )


def with_forms(side: Side, forms: int) -> Side:
    """The same parameters, with those of the rarest form for each that was not trained on."""
    unseen = (0, forms - len(side.scales))
    return side._replace(
        scales=np.pad(side.scales, unseen, "maximum"),
        priors=np.pad(side.priors, unseen, "minimum"),
        empty_emissions=np.pad(side.empty_emissions, unseen, "minimum"),
    )


def jumps_of(side: Side) -> Jumps:
    weights = np.array(side.jump_weights)
    cumulative = np.pad(np.cumsum(weights, axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    return Jumps(weights, cumulative, np.zeros_like(weights))

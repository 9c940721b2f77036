"""A network that judges two source words: which is translated first, and whether the other comes next.

Pairwise order follows Tromble and Eisner (2009), and the next word Goto et al. (2013). The encoder gives each
position a vector as the left word and one as the right. Positions start from -1.
"""

from typing import NamedTuple

import numpy as np

from topicmt.features.network import sigmoid
from topicmt.features.order import REACH
from topicmt.native.jit import Array, float32, inline, kernel
from topicmt.native.lanes import LANES, load, spread, total, where_positive

HIDDEN = 64
_SWAPPED, _RIGHT_FOLLOWS, _LEFT_FOLLOWS = range(3)
OUTPUTS = 3
ROWS = OUTPUTS + REACH  # the outputs', then one for each distance
_USUAL_LOG_PROBABILITY = -1.5  # of a real jump; taken off, so that jumps still to come are not thought free

_LEAST_PROBABILITY, _PRIOR_PER_WORD, _PRIOR_REACH = 1e-4, 0.5, 6


class Verdicts(NamedTuple):
    """Probabilities by position, then by the distance to the other word, from -REACH."""

    swapped: Array  # that the other, further right, is translated first
    follows: Array  # that the other is translated next


@inline
def places_of_pair(left: int, right: int) -> tuple[int, int, int]:
    """Where its three parts start: two in the encoder's output, and one in the rows."""
    return 2 * left * HIDDEN, (2 * right + 1) * HIDDEN, (OUTPUTS + right - left - 1) * HIDDEN


@inline
def hidden_lanes(rows: Array, encoded: Array, left: int, right: int, at: int) -> Array:
    of_left, of_right, of_distance = places_of_pair(left, right)
    sums = load(encoded, of_left + at) + load(encoded, of_right + at) + load(rows, of_distance + at)
    return where_positive(sums, sums)


@inline
def _judge_pair(rows: Array, encoded: Array, left: int, right: int) -> tuple[float, float, float]:
    swapped = forward = backward = spread(0)
    for at in range(0, HIDDEN, LANES):
        hidden = hidden_lanes(rows, encoded, left, right, at)
        swapped = swapped + hidden * load(rows, _SWAPPED * HIDDEN + at)
        forward = forward + hidden * load(rows, _RIGHT_FOLLOWS * HIDDEN + at)
        backward = backward + hidden * load(rows, _LEFT_FOLLOWS * HIDDEN + at)
    # Until it has learnt better, it keeps the source's order.
    far = float32(_PRIOR_PER_WORD * min(right - left, _PRIOR_REACH))
    return sigmoid(total(swapped) - 1), total(forward) - far, total(backward) - far - 1


@kernel
def _judge(rows: Array, encoded: Array, offsets: Array, out: Verdicts) -> None:
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        for left in range(start, end):
            for right in range(left + 1, min(left + REACH + 1, end)):
                swapped, forward, backward = _judge_pair(rows, encoded, left, right)
                out.swapped[left, REACH + right - left], out.follows[left, REACH + right - left] = (
                    swapped,
                    forward,
                )
                out.follows[right, REACH + left - right] = backward


def judge(rows: Array, encoded: Array, offsets: Array) -> Verdicts:
    swapped, follows = np.full((2, len(encoded), 2 * REACH + 1), -1e4, np.float32)
    _judge(rows, encoded, offsets, Verdicts(swapped, follows))
    follows = np.exp(follows - follows.max(axis=1, keepdims=True))
    return Verdicts(swapped, follows / follows.sum(axis=1, keepdims=True))


@kernel
def _fill_regrets(swapped: Array, regrets: Array) -> None:
    for left in range(len(regrets)):
        for distance in range(1, min(REACH + 1, len(regrets) - left)):
            lead = 2 * swapped[left, REACH + distance] - 1
            regrets[left, REACH + distance] = max(lead, 0)
            regrets[left + distance, REACH - distance] = max(-lead, 0)


def judge_orders(rows: Array, encoded: Array) -> tuple[Array, Array]:
    """Of one sentence. Both are by position, then by distance from -REACH.

    The regret of translating a word before another is how far likelier the other order is. A jump's score
    is its log probability, and its positions start from -1.
    """
    swapped, follows = judge(rows, encoded, np.array([0, len(encoded)]))
    regrets = np.zeros_like(swapped[1:])
    _fill_regrets(swapped[1:], regrets)
    return regrets, np.log(follows + _LEAST_PROBABILITY) - _USUAL_LOG_PROBABILITY

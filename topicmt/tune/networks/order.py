"""What the order network learns from, and its gradients."""

from typing import NamedTuple

import numpy as np

from topicmt.features.events import UNLINKED, Linked, Orders, orders_of
from topicmt.features.order import REACH
from topicmt.features.order_network import (
    HIDDEN,
    OUTPUTS,
    ROWS,
    Verdicts,
    hidden_lanes,
    judge,
    places_of_pair,
)
from topicmt.native.jit import Array, float32, inline, kernel
from topicmt.native.lanes import LANES, load, spread, store, where_positive
from topicmt.tune.networks.steps import Adam, Batch, untrained_rows

_PAIR_WEIGHT = 0.4  # beside a jump's: a word is in many pairs


class _Slopes(NamedTuple):
    encoded: Array
    rows: Array


@inline
def _add_lanes(array: Array, place: int, lanes: Array) -> None:
    store(array, place, load(array, place) + lanes)


@inline
def _blame(
    rows: Array, encoded: Array, left: int, right: int, errors: tuple[float, ...], slopes: _Slopes
) -> None:
    of_left, of_right, of_distance = places_of_pair(left, right)
    for at in range(0, HIDDEN, LANES):
        hidden, slope = hidden_lanes(rows, encoded, left, right, at), spread(0)
        for output in range(OUTPUTS):
            slope = slope + load(rows, output * HIDDEN + at) * errors[output]
            _add_lanes(slopes.rows, output * HIDDEN + at, hidden * errors[output])
        slope = where_positive(hidden, slope)
        _add_lanes(slopes.encoded, of_left + at, slope)
        _add_lanes(slopes.encoded, of_right + at, slope)
        _add_lanes(slopes.rows, of_distance + at, slope)


@inline
def _jump_error(orders: Orders, verdicts: Verdicts, position: int, distance: int) -> float:
    """None is known after a word without a link, or where the jump is out of reach."""
    jump = orders.jumps[position]
    return float32(0 < abs(jump) <= REACH) * (
        float32(jump == distance) - verdicts.follows[position, REACH + distance]
    )


@kernel
def _differentiate(
    rows: Array, encoded: Array, offsets: Array, orders: Orders, verdicts: Verdicts, slopes: _Slopes
) -> float:
    loss, places = 0.0, orders.places
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        for left in range(start, end):
            for right in range(left + 1, min(left + REACH + 1, end)):
                is_tie = min(places[left], places[right]) == UNLINKED or places[left] == places[right]
                is_swapped = 0.5 if is_tie else places[left] > places[right]
                errors = (
                    float32(_PAIR_WEIGHT * (is_swapped - verdicts.swapped[left, REACH + right - left])),
                    _jump_error(orders, verdicts, left, right - left),
                    _jump_error(orders, verdicts, right, left - right),
                )
                loss += errors[0] ** 2 + errors[1] ** 2 + errors[2] ** 2
                _blame(rows, encoded, left, right, errors, slopes)
    return loss


class OrderTraining:
    inputs = 2 * HIDDEN

    def __init__(self, random: np.random.Generator) -> None:
        self.rows = untrained_rows(ROWS, HIDDEN, random).rows
        self._adam = Adam(self.rows)

    def read(self, text: Linked) -> None:
        self._orders = orders_of(text)

    def step(self, batch: Batch, encoded: Array, slopes: Array, pace: float) -> float:
        orders, offsets = Orders(*(each[batch.positions] for each in self._orders)), batch.inputs.offsets
        own = _Slopes(slopes, np.zeros_like(self.rows))
        loss = _differentiate(self.rows, encoded, offsets, orders, judge(self.rows, encoded, offsets), own)
        self._adam.step(own.rows, pace)
        return loss

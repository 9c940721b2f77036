"""Posteriors of one direction of one sentence pair, under IBM Model 1 or the HMM (Vogel et al. 1996).

The words of one side are *states*, and emit those of the other, the *observations*. State 0 stands before
the sentence and emits nothing. The empty word keeps the state that it was reached from (Och and Ney 2003),
and a jump depends on the word that it leaves (He 2007).
"""

from typing import NamedTuple

import numpy as np

from topicmt.native.intrinsics import trailing_zeros
from topicmt.native.jit import Array, float32, inline
from topicmt.native.lanes import LANES, above, load, spread, store, total

# States with less of the forward mass than this are dropped. Few pass, which makes a step nearly linear.
_NEGLIGIBLE = float32(2e-4)
START_CLASS = 0


class Jumps(NamedTuple):
    weights: Array  # [class, distance + reach], float32, not normalised
    cumulative: Array  # their running sums, from 0
    counts: Array  # like weights: the expected count of each jump, divided by its weight


class Trellis(NamedTuple):
    """Work space. Matrices have a row for each observation, padded to whole lanes."""

    emissions: Array
    empty_emissions: Array  # by observation
    posteriors: Array
    mass: Array  # the forward mass of each state before each observation, normalised
    scales: Array  # by observation: 1 / what the mass was normalised by
    live: Array  # the states that hold mass, observation by observation
    live_offsets: Array
    classes: Array  # by state
    jump_rows: Array  # by state: where in the weights its jump to state 0 is
    jump_scales: Array  # by state: 1 / the weight of all its jumps
    backward: Array
    onward: Array  # emission times backward
    transposed: Array  # a matrix of the other direction, turned to this one


def new_trellis(longest: int) -> Trellis:
    side = longest + 3 * LANES

    def floats(size: int) -> Array:
        return np.zeros(size, np.float32)

    def integers(size: int) -> Array:
        return np.zeros(size, np.int64)

    return Trellis(
        emissions=floats(side * side),
        empty_emissions=floats(side),
        posteriors=floats(side * side),
        mass=floats(side * side),
        scales=floats(side),
        live=integers(side * side),
        live_offsets=integers(side),
        classes=integers(side),
        jump_rows=integers(side),
        jump_scales=floats(side),
        backward=floats(side),
        onward=floats(side),
        transposed=floats(side * side),
    )


@inline
def row_width(states: int) -> int:
    return (states + LANES) // LANES * LANES


@inline
def _scale_row(source: Array, target: Array, row: int, width: int, scale: float) -> None:
    for at in range(row, row + width, LANES):
        store(target, at, load(source, at) * scale)


@inline
def model1_posteriors(trellis: Trellis, states: int, observations: int) -> None:
    width = row_width(states)
    for observation in range(observations):
        row, sums = observation * width, spread(0)
        for at in range(row, row + width, LANES):
            sums = sums + load(trellis.emissions, at)
        likelihood = total(sums) + trellis.empty_emissions[observation] * states
        _scale_row(trellis.emissions, trellis.posteriors, row, width, 1 / likelihood)


@inline
def _prepare_jumps(trellis: Trellis, jumps: Jumps, states: int) -> None:
    """Normalise over the words that a state can reach, and the sentence's end."""
    columns = jumps.weights.shape[1]
    for state in range(states + 1):
        kind, first = trellis.classes[state], columns // 2 - state
        trellis.jump_rows[state] = kind * columns + first
        reachable = jumps.cumulative[kind, first + states + 2] - jumps.cumulative[kind, first + 1]
        trellis.jump_scales[state] = 1 / reachable


@inline
def _forward(trellis: Trellis, jumps: Jumps, states: int, observations: int) -> None:
    """Leaves in `posteriors` the mass that reaches each word by a jump."""
    width, mass, live = row_width(states), trellis.mass, trellis.live
    for at in range(0, width, LANES):
        store(mass, at, spread(0))
    mass[0], live[0], trellis.live_offsets[0], trellis.live_offsets[1] = 1, 0, 0, 1
    for observation in range(observations):
        row, sums = observation * width, spread(0)
        first, end = trellis.live_offsets[observation], trellis.live_offsets[observation + 1]
        for at in range(first, end):
            trellis.onward[at - first] = mass[row + live[at]] * trellis.jump_scales[live[at]]
        for state in range(0, width, LANES):
            reached = spread(0)
            for at in range(first, end):
                weights = load(jumps.weights, trellis.jump_rows[np.uint64(live[at])] + state)
                reached = reached + weights * trellis.onward[at - first]
            reached = reached * load(trellis.emissions, row + state)
            store(trellis.posteriors, row + state, reached)
            following = reached + load(mass, row + state) * trellis.empty_emissions[observation]
            store(mass, row + width + state, following)
            sums = sums + following
        trellis.scales[observation] = 1 / total(sums)
        _scale_row(mass, mass, row + width, width, trellis.scales[observation])
        for state in range(0, width, LANES):
            passing = above(load(mass, row + width + state), spread(_NEGLIGIBLE))
            while passing:
                live[end] = state + trailing_zeros(passing)
                end += 1
                passing &= passing - 1
        trellis.live_offsets[observation + 2] = end


@inline
def _backward(trellis: Trellis, jumps: Jumps, states: int, observations: int, count_jumps: bool) -> None:
    width, mass, live = row_width(states), trellis.mass, trellis.live
    backward, onward = trellis.backward, trellis.onward
    all_weights, all_counts = jumps.weights.flat, jumps.counts.flat
    for at in range(0, width, LANES):
        store(backward, at, spread(0))
    last_states = range(trellis.live_offsets[observations], trellis.live_offsets[observations + 1])
    likelihood = float32(0)
    for at in last_states:
        state = live[at]
        backward[state] = all_weights[trellis.jump_rows[state] + states + 1] * trellis.jump_scales[state]
        likelihood += backward[state] * mass[observations * width + state]
    _scale_row(backward, backward, 0, width, 1 / likelihood)
    if count_jumps:
        for at in last_states:
            leaving = mass[observations * width + live[at]] * trellis.jump_scales[live[at]]
            all_counts[trellis.jump_rows[live[at]] + states + 1] += leaving / likelihood

    for observation in range(observations - 1, -1, -1):
        row = observation * width
        for at in range(0, width, LANES):
            scaled = load(backward, at) * trellis.scales[observation]
            store(trellis.posteriors, row + at, load(trellis.posteriors, row + at) * scaled)
            store(onward, at, load(trellis.emissions, row + at) * scaled)
            store(backward, at, scaled * trellis.empty_emissions[observation])
        for at in range(trellis.live_offsets[observation], trellis.live_offsets[observation + 1]):
            state = np.uint64(live[at])
            jump_row, sums = trellis.jump_rows[state], spread(0)
            for to in range(0, width, LANES):
                sums = sums + load(jumps.weights, jump_row + to) * load(onward, to)
            backward[state] += total(sums) * trellis.jump_scales[state]
            if count_jumps:
                leaving = mass[row + live[at]] * trellis.jump_scales[state]
                for to in range(0, width, LANES):
                    counted = load(jumps.counts, jump_row + to) + load(onward, to) * leaving
                    store(jumps.counts, jump_row + to, counted)


@inline
def hmm_posteriors(trellis: Trellis, jumps: Jumps, states: int, observations: int, count_jumps: bool) -> None:
    _prepare_jumps(trellis, jumps, states)
    _forward(trellis, jumps, states, observations)
    _backward(trellis, jumps, states, observations, count_jumps)

"""A sentence's scores for the order of its words: for each jump, and for each pair. Any search can ask."""

from typing import NamedTuple

import numpy as np

from topicmt.features.options import (
    Options,
    links_with_gaps,
    next_word_row,
    place_in_target,
    position_of,
    source_length,
    target_side,
)
from topicmt.native.jit import Array, float32, inline, kernel

REACH = 32  # words further apart are not judged
JUMP_FEATURES = ("jump_from", "jump_to", "jump_size", "jump_network")
JUMP_FEATURE_COUNT = len(JUMP_FEATURES)


class Order(NamedTuple):
    """An array that is not used has no positions."""

    jumps: Array  # [position left + 1, jump + REACH, feature]
    regrets: Array  # [word, distance + REACH]: that of its going before all the words short of that distance


NO_ORDER = Order(np.zeros((0, 0, JUMP_FEATURE_COUNT), np.float32), np.zeros((0, 0), np.float32))


def order_of(jumps: dict[str, Array], regrets: Array | None) -> Order:
    order = NO_ORDER
    if jumps:
        order = order._replace(
            jumps=np.zeros((*next(iter(jumps.values())).shape, JUMP_FEATURE_COUNT), np.float32)
        )
        for name, scores in jumps.items():
            order.jumps[..., JUMP_FEATURES.index(name)] = scores
    if regrets is not None:
        order = order._replace(regrets=np.zeros((len(regrets), 2 * REACH + 2), np.float32))
        regrets.cumsum(axis=1, out=order.regrets[:, 1:])
    return order


@inline
def score_jump(order: Order, feature: int, left: int, entered: int) -> float:
    return order.jumps[left + 1, min(max(entered - left, -REACH), REACH) + REACH, feature]


@inline
def score_before(order: Order, word: int, start: int, end: int) -> float:
    """Of translating a word before those of a span. It is 0 if that is the likelier order for them all."""
    first, last = (
        min(max(start - word + REACH, 0), 2 * REACH + 1),
        min(max(end - word + REACH, 0), 2 * REACH + 1),
    )
    return float32(order.regrets[word, first] - order.regrets[word, last])


@inline
def score_spans(order: Order, first: tuple[int, int], later: tuple[int, int]) -> float:
    """Of translating all the words of a span before those of another."""
    score = 0.0
    for word in range(max(first[0], later[0] - REACH), min(first[1], later[1] + REACH)):
        score += score_before(order, word, later[0], later[1])
    return score


@kernel
def add_pairs(order: Order, column: int, options: Options, rows: Array) -> None:
    """The pairs of words within each option."""
    for row in rows:
        option = options.records[row]
        shape, gap_rows = links_with_gaps(option, target_side(options.words, option))
        left_row = -1
        for left in range(source_length(option)):
            left_row = right_row = next_word_row(gap_rows, left_row)
            for right in range(left + 1, source_length(option)):
                right_row = next_word_row(gap_rows, right_row)
                is_kept = place_in_target(shape, left_row) <= place_in_target(shape, right_row)
                first, later = (
                    position_of(option, left if is_kept else right),
                    position_of(option, right if is_kept else left),
                )
                options.features[row, column] += score_before(order, first, later, later + 1)

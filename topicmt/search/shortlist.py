"""Before either search: the best options of each source side. Only they get the costly features."""

from typing import NamedTuple

import numpy as np

from topicmt.features.options import LM, WORDS, Options, target_side
from topicmt.features.phrase_lm import prefetch_phrase, score_alone
from topicmt.lm.model import STATE, LanguageModel
from topicmt.native.jit import Array, float32, inline, kernel

_OPTIONS_AHEAD = 8


class Alone(NamedTuple):
    """Each option, out of context."""

    estimates: Array
    lm: Array
    states: Array
    rest_scores: Array  # like Options.words: the LM's score for the rest of the phrase
    tried: Array  # the options that are good enough, by source side and best first
    scratch_states: Array


def new_alone(options: int, words: int) -> Alone:
    return Alone(
        np.empty(options, np.float32),
        np.empty(options, np.float32),
        np.empty(options, STATE),
        np.empty(words, np.float32),
        np.empty(options + 1, np.int64),
        np.zeros(2, STATE),
    )


@inline
def context_free_score(weights: Array, options: Options, row: int) -> float:
    score = float32(0)
    for feature in range(WORDS, len(weights)):
        score += weights[feature] * options.features[row, feature]
    return score


@inline
def insert_in_order(order: Array, estimates: Array, size: int, row: int) -> None:
    """Keep `order` best first. It has room for `size` rows and then this one."""
    while size > 0 and estimates[order[size - 1]] < estimates[row]:
        order[size] = order[size - 1]
        size -= 1
    order[size] = row


@inline
def end_of_source(options: Array, rows: Array, first: int) -> int:
    own = options[rows[first]]
    for end in range(first + 1, len(rows)):
        other = options[rows[end]]
        if other.start != own.start or other.end != own.end or other.gaps != own.gaps:
            return end
    return len(rows)


@kernel
def shortlist(
    weights: Array, lm: LanguageModel, options: Options, count: int, most: int, alone: Alone
) -> int:
    """Fill in `alone` for the first `count` options. Returns how many are to be tried."""
    for row in range(count):
        prefetch_phrase(lm, target_side(options.words, options.records[min(row + _OPTIONS_AHEAD, count - 1)]))
        option = options.records[row]
        words, rest = target_side(options.words, option), target_side(alone.rest_scores, option)
        alone.lm[row], state = score_alone(lm, words, rest, alone.scratch_states)
        alone.states[row], alone.tried[row] = alone.scratch_states[state], row
        alone.estimates[row] = context_free_score(weights, options, row) + weights[LM] * alone.lm[row]
    kept = first = 0
    while first < count:
        end, size = end_of_source(options.records, alone.tried[:count], first), 0
        for row in range(first, end):
            insert_in_order(alone.tried[kept:], alone.estimates, size, row)
            size = min(size + 1, most)
        first, kept = end, kept + size
    return kept

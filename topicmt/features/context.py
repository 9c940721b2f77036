"""A sentence's scores under the context-dependent models of translation, target bigrams and distortion.

The source is entered at a target word's first link, and left at its last.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import UNKNOWN
from topicmt.features.conditions import (
    NO_HISTORY,
    OWN_WORD,
    as_translation,
    jump_kind,
)
from topicmt.features.joint_network import NO_NETWORK, JointNetwork, score_in_network
from topicmt.features.mixture import NO_MODEL, ContextModel, score_outcome
from topicmt.features.options import Options, position_of, source_length
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.intrinsics import trailing_zeros
from topicmt.native.jit import Array, inline, int64, kernel, read_only
from topicmt.native.memo import memo_for, new_memo
from topicmt.rules.table import links_of

_LEXICAL_KEY = np.uint64(1 << 63)


class Context(NamedTuple):
    """A model that is not used has no components. Rows are source positions from -1."""

    lexical: ContextModel
    bigram: ContextModel
    network: JointNetwork
    around: Array
    target_classes: Array
    memo: Array


NO_CONTEXT = Context(
    NO_MODEL, NO_MODEL, NO_NETWORK, np.zeros((0, 0), np.int32), read_only(np.uint8), new_memo(0)
)


@inline
def has_bigrams(context: Context) -> bool:
    return len(context.bigram.components) + len(context.network.rows) > 0


@inline
def score_bigram(
    context: Context, last: int, left: int, jump: int, word: int, entered: int
) -> tuple[float, float]:
    """By counts, and by the joint network.

    `word` enters the source by this jump, after `last` left it. `last` is negative if it is not known.
    """
    history = NO_HISTORY
    if last >= 0:
        last_class = context.target_classes[last if last < len(context.target_classes) else UNKNOWN]
        history = int64(last), int64(last_class), int64(context.around[left + 1, OWN_WORD]), jump_kind(jump)
    key = extend_key(extend_key(EMPTY_SEQUENCE, word << 32 | entered << 8 | history[3] + 1), history[0])
    slot, is_new = memo_for(context.memo, extend_key(key, history[2]))
    entry = context.memo[slot]
    if is_new:
        entry.first = entry.second = 0
        if len(context.network.rows):
            entry.second = score_in_network(context.network, entered + 1, history, word)
        if len(context.bigram.components):
            entry.first = score_outcome(context.bigram, context.around[entered + 1], history, word)
    return entry.first, entry.second


@kernel
def add_lexical(context: Context, column: int, options: Options, rows: Array) -> None:
    for row in rows:
        option = options.records[row]
        for at in range(source_length(option)):
            links, outcome, position = links_of(option.shape, at), 0, position_of(option, at)
            while links:
                outcome += as_translation(options.words[option.first_word + trailing_zeros(links)])
                links &= links - 1
            slot, is_new = memo_for(context.memo, extend_key(_LEXICAL_KEY, outcome << 32 | position))
            entry = context.memo[slot]
            if is_new:
                entry.first = score_outcome(
                    context.lexical, context.around[position + 1], NO_HISTORY, outcome
                )
            options.features[row, column] += entry.first

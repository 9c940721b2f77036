"""A sentence's scores under the context-dependent models of translation, target bigrams and distortion.

The source is entered at a target word's first link, and left at its last.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.features.conditions import (
    JUMP_KINDS,
    NEXT_WORD_JUMP,
    NO_HISTORY,
    OWN_WORD,
    as_translation,
    jump_kind,
    jump_kinds,
    surroundings,
)
from topicmt.features.joint_network import NO_NETWORK, JointLayout, JointNetwork, score_in_network
from topicmt.features.mixture import NO_MODEL, ContextModel, load_context_model, score_outcome
from topicmt.features.network import Classes
from topicmt.features.options import Options, position_of, source_length
from topicmt.features.order import Order, order_of
from topicmt.features.order_network import REACH, OrderLayout, judge_orders
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.intrinsics import trailing_zeros
from topicmt.native.jit import Array, inline, int64, kernel, read_only
from topicmt.native.memo import memo_for, new_memo
from topicmt.rules.table import links_of
from topicmt.store.arrays import load_array

_REMEMBERED_PER_WORD = 200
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


@kernel
def _score_jumps(model: ContextModel, around: Array, kinds: Array, scores: Array) -> None:
    """Log ratios to a jump's probability out of context."""
    for row in range(len(around)):
        for kind in range(JUMP_KINDS):
            scores[row, kind] = (
                score_outcome(model, around[row], NO_HISTORY, kind) - model.entropy - kinds[kind]
            )


class ContextModels:
    """Those that a model has."""

    def __init__(self, counted: Path, networks: Path, source: Classes, target: Classes) -> None:
        self._models = {path.name: load_context_model(path) for path in counted.glob("[a-z]*")}
        self._networks = {path.name: load_array(path, "rows") for path in networks.glob("[a-z]*")}
        self._kinds = load_array(counted / "jump_from", "kinds") if "jump_from" in self._models else None
        self._classes, self._of_order, self._of_joint = (
            (source, target),
            OrderLayout(source),
            JointLayout(source, target),
        )

    def _counted_jumps(self, around: Array, of_kinds: Array) -> dict[str, Array]:
        leaving, entering = np.empty((2, len(around), JUMP_KINDS), np.float32)
        _score_jumps(self._models["jump_from"], around, of_kinds, leaving)
        _score_jumps(self._models["jump_to"], around, of_kinds, entering)
        jumps = np.arange(-REACH, REACH + 1)
        kinds, entered = jump_kinds(jumps), (np.arange(len(around))[:, None] + jumps).clip(0, len(around) - 1)
        sizes = of_kinds[kinds] - of_kinds[NEXT_WORD_JUMP]
        return {"jump_from": leaving[:, kinds], "jump_to": entering[entered, kinds], "jump_size": sizes}

    def for_sentence(self, words: Array) -> tuple[Context, Order]:
        source, network, regrets = Sentences(words, np.array([0, len(words)])), NO_NETWORK, None
        around = surroundings(source, self._classes[0].of_word)
        jumps = {} if self._kinds is None else self._counted_jumps(around, self._kinds)
        if "order" in self._networks:
            regrets, jumps["jump_network"] = judge_orders(
                self._networks["order"], self._of_order.inputs(source)
            )
        if "joint" in self._networks:
            network = self._of_joint.for_sentence(self._networks["joint"], source)
        lexical, bigram = (self._models.get(name, NO_MODEL) for name in ("lexical", "bigram"))
        memo = new_memo(len(words) * _REMEMBERED_PER_WORD)
        return Context(lexical, bigram, network, around, self._classes[1].of_word, memo), order_of(
            jumps, regrets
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

"""A model's context models and networks, opened, and what they make of a sentence before its search."""

from pathlib import Path

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.conditions import JUMP_KINDS, NEXT_WORD_JUMP, NO_HISTORY, jump_kinds, surroundings
from topicmt.features.context import Context
from topicmt.features.encoder import Encoder, Reader, encode
from topicmt.features.joint_network import NO_NETWORK, JointNetwork, joint_firsts
from topicmt.features.mixture import NO_MODEL, ContextModel, load_context_model, score_outcome
from topicmt.features.network import Classes
from topicmt.features.order import REACH, Order, order_of
from topicmt.features.order_network import judge_orders
from topicmt.native.jit import Array, kernel
from topicmt.native.memo import new_memo
from topicmt.store.arrays import load_array, load_fields

_REMEMBERED_PER_WORD = 200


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
        self._rows = {path.name: load_array(path, "rows") for path in networks.glob("[a-z]*")}
        self._encoders = {name: load_fields(Encoder, networks / name) for name in self._rows}
        self._kinds = load_array(counted / "jump_from", "kinds") if "jump_from" in self._models else None
        self._source, self._target = source, target
        self._reader, self._joint_firsts = Reader(source), joint_firsts(source, target)

    def _counted_jumps(self, around: Array, of_kinds: Array) -> dict[str, Array]:
        leaving, entering = np.empty((2, len(around), JUMP_KINDS), np.float32)
        _score_jumps(self._models["jump_from"], around, of_kinds, leaving)
        _score_jumps(self._models["jump_to"], around, of_kinds, entering)
        jumps = np.arange(-REACH, REACH + 1)
        kinds, entered = jump_kinds(jumps), (np.arange(len(around))[:, None] + jumps).clip(0, len(around) - 1)
        sizes = of_kinds[kinds] - of_kinds[NEXT_WORD_JUMP]
        return {"jump_from": leaving[:, kinds], "jump_to": entering[entered, kinds], "jump_size": sizes}

    def _joint_network(self, encoded: Array) -> JointNetwork:
        ranks = self._source.ranks, self._target.ranks
        return JointNetwork(
            self._rows["joint"], self._joint_firsts, *ranks, encoded, np.empty_like(encoded[:1])
        )

    def for_sentence(self, words: Array) -> tuple[Context, Order]:
        source, regrets = Sentences(words, np.array([0, len(words)])), None
        around, inputs = surroundings(source, self._source.of_word), self._reader.inputs(source)
        encoded = {name: encode(encoder, inputs)[0] for name, encoder in self._encoders.items()}
        jumps = {} if self._kinds is None else self._counted_jumps(around, self._kinds)
        if "order" in encoded:
            regrets, jumps["jump_network"] = judge_orders(self._rows["order"], encoded["order"])
        network = self._joint_network(encoded["joint"]) if "joint" in encoded else NO_NETWORK
        lexical, bigram = (self._models.get(name, NO_MODEL) for name in ("lexical", "bigram"))
        memo = new_memo(len(words) * _REMEMBERED_PER_WORD)
        return Context(lexical, bigram, network, around, self._target.of_word, memo), order_of(jumps, regrets)

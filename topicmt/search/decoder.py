"""From a sentence's word ids to its best derivations."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from topicmt.features.options import Options, add_copies, new_options
from topicmt.lm.model import LanguageModel
from topicmt.native.jit import Array
from topicmt.rules.table import RuleTable, match_phrases
from topicmt.search.beam import beam_search
from topicmt.search.nbest import Derivations, Graph, best_derivations
from topicmt.search.preparation import prepare
from topicmt.search.space import Buffers, Limits, Search, new_buffers


class Scorers(NamedTuple):
    table: RuleTable
    score_rules: Callable[[Array, Options], None]  # fills in an option for each rule matched
    copy_orientations: Array  # the orientation scores of a copied word
    max_target_length: int
    lm: LanguageModel


class Decoder:
    """Safe to call from several threads."""

    def __init__(self, scorers: Scorers, weights: Array, limits: Limits) -> None:
        self._scorers, self._weights, self._limits = scorers, weights.astype(np.float32), limits
        self._of_thread = threading.local()

    def _buffers(self, words: int, options: int) -> Buffers:
        buffers = getattr(self._of_thread, "buffers", None)
        if buffers is None or len(buffers.spans) < words or len(buffers.estimates) < options:
            words, options = words * 3 // 2, options * 3 // 2
            buffers = new_buffers(words, options, options * self._scorers.max_target_length, self._limits)
            self._of_thread.buffers = buffers
        return buffers

    def options_for(self, words: Array, copies: Array) -> tuple[Options, int]:
        scorers = self._scorers
        matches, rules = match_phrases(scorers.table, words, self._limits.max_source_length)
        options = new_options(rules + len(words), len(self._weights), scorers.max_target_length)
        scorers.score_rules(matches, options)
        return options, add_copies(options, rules, matches, copies, scorers.copy_orientations)

    def decode(self, words: Array, copies: Array, nbest: int = 1) -> tuple[Derivations, Options]:
        """`copies` are the target ids under which the source words would pass through."""
        options, count = self.options_for(words, copies)
        buffers = self._buffers(len(words), count)
        search = Search(
            len(words), self._limits, nbest > 1, self._weights, self._scorers.lm, options, buffers
        )
        prepare(search, count)
        graph = Graph(buffers.nodes, buffers.arcs, beam_search(search), options)
        return best_derivations(graph, nbest, len(words)), options

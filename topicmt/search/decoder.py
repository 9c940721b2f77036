"""From a sentence's word ids to its best derivations."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from topicmt.features.demands import Checks, Demands, add_own_options, keep_admissible
from topicmt.features.joints import Joints
from topicmt.features.options import Options, new_options
from topicmt.lm.model import LanguageModel
from topicmt.native.jit import Array
from topicmt.rules.table import RuleTable, match_phrases
from topicmt.search.beam import beam_search
from topicmt.search.nbest import Derivations, Graph, best_derivations
from topicmt.search.preparation import prepare, shortlist
from topicmt.search.space import Buffers, Limits, Search, new_buffers
from topicmt.search.zones import Layout


class Scorers(NamedTuple):
    table: RuleTable
    # From the words and their matches, fills in an option for each rule to use, and returns how many.
    score_rules: Callable[[Array, Array, Options], int]
    copy_orientations: Array  # the orientation scores of a copied word
    max_target_length: int
    lm: LanguageModel
    joints: Joints
    checks: Checks
    # Each adds costly features to those rows of the options that a search will try.
    refiners: tuple[Callable[[Options, Array], None], ...] = ()


class Input(NamedTuple):
    words: Array
    demands: Demands
    layout: Layout
    is_checked: bool = False  # whether numerals and brackets are held to the source's


class Decoder:
    """Safe to call from several threads."""

    def __init__(self, weights: Array, limits: Limits) -> None:
        self._weights, self._limits = weights.astype(np.float32), limits
        self._of_thread = threading.local()

    def _buffers(self, words: int, options: int, max_target_length: int) -> Buffers:
        buffers = getattr(self._of_thread, "buffers", None)
        if buffers is None or len(buffers.spans) < words or len(buffers.estimates) < options:
            words, options = words * 3 // 2, options * 3 // 2
            buffers = new_buffers(words, options, options * max_target_length, self._limits)
            self._of_thread.buffers = buffers
        return buffers

    def options_for(self, scorers: Scorers, given: Input) -> tuple[Options, int]:
        matches, rules = match_phrases(scorers.table, given.words, self._limits.max_source_length)
        most = rules + len(given.demands.words)
        options = new_options(most, len(self._weights), scorers.max_target_length)
        count = scorers.score_rules(given.words, matches, options._replace(records=options.records[:rules]))
        count = keep_admissible(given.demands, scorers.checks, given.is_checked, options, count)
        return options, add_own_options(given.demands, options, count, scorers.copy_orientations)

    def decode(self, scorers: Scorers, given: Input, nbest: int = 1) -> tuple[Derivations, Options]:
        options, count = self.options_for(scorers, given)
        words = given.words
        buffers = self._buffers(len(words), len(options.records), scorers.max_target_length)
        search = Search(
            len(words),
            given.layout,
            self._limits,
            nbest > 1,
            self._weights,
            scorers.lm,
            scorers.joints,
            options,
            buffers,
        )
        rows = buffers.tried[: shortlist(search, count)]
        for refine in scorers.refiners:
            refine(options, rows)
        prepare(search, rows)
        graph = Graph(buffers.nodes, buffers.arcs, beam_search(search), options, scorers.joints.columns)
        return best_derivations(graph, nbest, len(words)), options

"""From a sentence's word ids to its best derivations."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from topicmt.errors import InputError
from topicmt.features.demands import Checks, Demands, add_own_options, keep_admissible
from topicmt.features.glosses import LONGEST_REST, Glosses, finish_glosses
from topicmt.features.glue import GLUE_RULES, add_glue
from topicmt.features.joints import ABSENT, WORD_ORDER, Joints
from topicmt.features.options import Options, new_options
from topicmt.lm.model import LanguageModel
from topicmt.native.jit import Array
from topicmt.rules.matching import match_phrases
from topicmt.rules.table import RuleTable
from topicmt.search.beam import beam_search
from topicmt.search.chart import chart_search
from topicmt.search.chart_space import Chart, Grammar, new_chart_buffers
from topicmt.search.derivations import Derivations
from topicmt.search.graph import Graph
from topicmt.search.grouping import group_options
from topicmt.search.nbest import best_derivations
from topicmt.search.preparation import prepare
from topicmt.search.shortlist import new_alone, shortlist
from topicmt.search.space import Limits, Search, new_buffers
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
    grammar: Grammar | None = None  # for a chart search
    glosses: Glosses | None = None

    def room_for_words(self) -> int:
        """Of an option, and of its copy with a gloss finished."""
        return 2 * self.max_target_length + LONGEST_REST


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

    def _buffers(self, words: int, options: int, option_words: int) -> Any:
        own = self._of_thread
        if getattr(own, "words", 0) < words or len(own.buffers.alone.estimates) <= options:
            room, options = words * 3 // 2, options * 3 // 2 + 1
            new = new_chart_buffers if self._limits.max_span else new_buffers
            try:
                own.buffers, own.words = (
                    new(room, new_alone(options, options * option_words), self._limits),
                    room,
                )
            except MemoryError:
                raise InputError(
                    f"Too little memory for {words:,} words at this beam. Lower it, or split the line."
                ) from None
        return own.buffers

    def options_for(self, scorers: Scorers, given: Input) -> tuple[Options, int]:
        limits = self._limits
        matches, rules = match_phrases(scorers.table, given.words, limits.max_source_length, limits.max_span)
        most = rules + len(given.demands.words) + (GLUE_RULES if scorers.grammar else 0)
        options = new_options(most, len(self._weights), scorers.room_for_words())
        count = scorers.score_rules(given.words, matches, options._replace(records=options.records[:rules]))
        count = keep_admissible(given.demands, scorers.checks, given.is_checked, options, count)
        if scorers.grammar:
            add_glue(options, scorers.grammar.glue_features)
        count = add_own_options(given.demands, options, count, scorers.copy_orientations)
        if given.is_checked and scorers.glosses:
            words = scorers.checks.target_words
            finish_glosses(scorers.table, words, given.demands, scorers.glosses, options, count)
        return options, count

    def _search_chart(
        self, scorers: Scorers, given: Input, options: Options, rows: Array, buffers: Any
    ) -> int:
        assert scorers.grammar
        joints = scorers.joints
        has_joints = bool((joints.columns[:WORD_ORDER] != ABSENT).any()) or len(joints.order.jumps) > 0
        models = self._weights, scorers.lm, joints, has_joints, scorers.grammar
        chart = Chart(len(given.words), given.layout, self._limits, *models, options, buffers)
        group_options(chart, rows)
        return chart_search(chart)

    def _search_stacks(
        self, scorers: Scorers, given: Input, options: Options, rows: Array, buffers: Any, nbest: int
    ) -> int:
        models = self._weights, scorers.lm, scorers.joints
        search = Search(len(given.words), given.layout, self._limits, nbest > 1, *models, options, buffers)
        prepare(search, rows)
        return beam_search(search)

    def decode(self, scorers: Scorers, given: Input, nbest: int = 1) -> tuple[Derivations, Options]:
        options, count = self.options_for(scorers, given)
        buffers = self._buffers(len(given.words), len(options.records), scorers.room_for_words())
        kept = shortlist(self._weights, scorers.lm, options, count, self._limits.options, buffers.alone)
        rows = buffers.alone.tried[:kept]
        for refine in scorers.refiners:
            refine(options, rows)
        if scorers.grammar:
            nodes, goal = buffers.items, self._search_chart(scorers, given, options, rows, buffers)
        else:
            nodes, goal = buffers.nodes, self._search_stacks(scorers, given, options, rows, buffers, nbest)
        graph = Graph(nodes, buffers.arcs, goal, options, scorers.joints.columns)
        return best_derivations(graph, nbest, len(given.words)), options

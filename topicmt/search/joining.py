"""A rule's words and the items in its gaps, joined into one item and scored.

An item's left state is the longest prefix that the LM has (Heafield et al. 2011). Words before it can only
change those words' scores, and add backoffs to the next one's.
"""

import numpy as np

from topicmt.corpus.sentences import START
from topicmt.features.dependency import combine, score_roots, structure_key
from topicmt.features.joints import (
    DEPENDENCY_LM,
    FILLINGS,
    LABEL_MISMATCH,
    Edge,
    add_jump,
    add_word,
    add_words_joint,
)
from topicmt.features.options import GLUE, affiliation, target_side
from topicmt.features.phrase_lm import score_end, state_key
from topicmt.lm.model import NO_WORD, known, match_word, start_sentence
from topicmt.native.hashing import extend_key
from topicmt.native.jit import Array, Key, Record, inline, int64
from topicmt.rules.table import FIRST_GAP, MOST_GAPS, is_gap, linked_targets
from topicmt.rules.trees import FLOATING, LABEL_COUNT, gap_label
from topicmt.search.chart_space import Chart
from topicmt.search.graph import NOTHING


@inline
def start_item(chart: Chart, item: Record) -> None:
    item.score, item.best_arc, item.last_arc = 0, NOTHING, NOTHING
    item.left_length, item.is_open, item.structure.roots, item.structure.label = 0, False, 0, FLOATING
    item.first = item.second = item.last = START
    item.enters = item.leaves = -1
    start_sentence(chart.lm, item.state)


@inline
def _score(chart: Chart, item: Record, word: int) -> float:
    """One more word, by the LM."""
    after = chart.buffers.states[0]
    score, matched = match_word(chart.lm, item.state, word, after)
    item.state = after
    item.is_open = item.is_open and matched == item.left_length < len(item.left_words)
    if item.is_open:
        item.left_words[item.left_length], item.left_scores[item.left_length] = word, score
        item.left_length += 1
    return score


@inline
def _correction(chart: Chart, item: Record, filler: Record) -> float:
    """What an item changes in the LM's score for a filler after it."""
    change, reaches_back = 0.0, True
    for at in range(filler.left_length):
        change += _score(chart, item, int64(filler.left_words[at])) - filler.left_scores[at]
        reaches_back = item.state.length > at + 1
        if not reaches_back:
            break
    if not (reaches_back and filler.is_open):
        for at in range(filler.left_length, item.state.length):
            change += item.state.backoffs[at]
        item.state, item.is_open = filler.state, False
    return change


@inline
def _right_edge(item: Record) -> Edge:
    return Edge(
        int64(item.last), int64(item.state.words[1] if item.state.length > 1 else NO_WORD), int64(item.leaves)
    )


@inline
def _append_filler(chart: Chart, item: Record, filler: Record, arc: Record) -> None:
    if chart.has_joints:
        right = Edge(int64(filler.first), int64(filler.second), int64(filler.enters))
        add_words_joint(chart.joints, _right_edge(item), right, arc.joint)
        if filler.enters != item.leaves:
            add_jump(chart.joints, int64(item.leaves), right.position, arc.joint)
    arc.lm += _correction(chart, item, filler)
    item.second = filler.first if item.second == NO_WORD else item.second
    item.last, item.leaves = filler.last, filler.leaves


@inline
def _affiliation(
    option: Record, symbols: Array, place: int, fillers: tuple[Record, Record]
) -> tuple[int, int]:
    """A word without a link goes with the next that has one, which may be in a gap."""
    linked = linked_targets(option.shape)
    for at in range(place, len(symbols) if option.gaps else 0):
        if linked >> at & 1:
            break
        if is_gap(symbols[at]):
            enters = int64(fillers[symbols[at] - FIRST_GAP].enters)
            return enters, enters
    return affiliation(option, place)


@inline
def join_words(chart: Chart, option: Record, row: int, arc: Record) -> None:
    """Make the item in `row` from an arc's option and tails, and add its scores to the arc's."""
    items, symbols, last_entered = chart.buffers.items, target_side(chart.options.words, option), NOTHING
    item, fillers = items[row], (items[arc.tails[0]], items[arc.tails[1]])
    item.left_length, item.is_open, item.state.length = 0, True, 0
    item.first = item.second = item.last = item.enters = item.leaves = NO_WORD
    for place, symbol in enumerate(symbols):
        if is_gap(symbol):
            if place:
                _append_filler(chart, item, fillers[symbol - FIRST_GAP], arc)
            else:
                items[row] = fillers[symbol - FIRST_GAP]
            last_entered = NOTHING
            continue
        if chart.has_joints:
            entered, leaves = _affiliation(option, symbols, place, fillers)
            moves = place > 0 and entered != last_entered
            add_word(chart.joints, _right_edge(item), int64(symbol), entered, moves, arc.joint)
            item.enters, item.leaves, last_entered = item.enters if place else entered, leaves, entered
        arc.lm += _score(chart, item, known(chart.lm, symbol))
        item.second = symbol if place and item.second == NO_WORD else item.second
        item.first, item.last = item.first if place else symbol, symbol


@inline
def join_trees(chart: Chart, option: Record, row: int, arc: Record) -> bool:
    """Likewise for its structure. Returns whether that is well-formed."""
    grammar, items = chart.grammar, chart.buffers.items
    fillers = items[arc.tails[0]].structure, items[arc.tails[1]].structure
    for number in range(MOST_GAPS if option.rule != GLUE else 0):
        if arc.tails[number] != NOTHING:
            expected, given = gap_label(option.tree, number), fillers[number].label
            arc.fillings[number] = expected * LABEL_COUNT + given
            arc.joint[LABEL_MISMATCH] += expected != given
            arc.joint[FILLINGS] += grammar.filling_weights[arc.fillings[number]]
    symbols = target_side(chart.options.words, option)
    score = combine(
        grammar.dependencies, option, symbols, fillers, items[row].structure, chart.buffers.structures
    )
    arc.joint[DEPENDENCY_LM] += score
    return score != -np.inf


@inline
def has_trees(chart: Chart) -> bool:
    return len(chart.grammar.dependencies.baselines) > 0


@inline
def finish(chart: Chart, item: Record, arc: Record) -> None:
    arc.lm += score_end(chart.lm, item.state, chart.buffers.states[0])
    if has_trees(chart):
        arc.joint[DEPENDENCY_LM] += score_roots(
            chart.grammar.dependencies, item.structure, chart.buffers.structures[0]
        )


@inline
def item_key(chart: Chart, item: Record) -> Key:
    """Equal for items of one span that no context can tell apart."""
    key = extend_key(state_key(item.state), -1 - item.is_open)
    for word in item.left_words[: item.left_length]:
        key = extend_key(key, word)
    if chart.has_joints:
        for part in (item.first, item.second, item.last, item.enters, item.leaves):
            key = extend_key(key, part)
    return structure_key(item.structure, key) if has_trees(chart) else key

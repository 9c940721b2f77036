"""Chart search with cube pruning (Chiang 2007), over spans of bounded length, so time is linear.

A *cube* is a group of options and the items that could fill its gaps. Its corners wait in a heap, ranked
without their joints, which cost the most. A corner is scored in full only when its turn comes, and some of
what its joints turn out to add is passed on to its neighbours. Glue joins the spans from left to right.
"""

import numpy as np

from topicmt.features.glue import FINISH, INVERTED, STRAIGHT, WAYS
from topicmt.features.joints import WORD_ORDER, clear, weighted
from topicmt.features.options import LM
from topicmt.features.order import score_before, score_spans
from topicmt.native.grouping import slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE
from topicmt.native.intrinsics import trailing_zeros
from topicmt.native.jit import Record, inline, int64, kernel
from topicmt.native.ranking import heap_drop_best, heap_push
from topicmt.rules.table import MOST_GAPS, MOST_SOURCE_SYMBOLS
from topicmt.rules.trees import NO_GAP, Span
from topicmt.search.chart_space import GAP_AFTER, GAP_BEFORE, PREFIX_BEAMS, Chart
from topicmt.search.graph import NOTHING
from topicmt.search.joining import finish, has_trees, item_key, join_trees, join_words, start_item
from topicmt.search.zones import allows_reordering

_SURPRISE_PASSED_ON = 0.3
_NO_FILLERS = (0, 0)
Range = tuple[int, int]


@inline
def _cell(chart: Chart, span: Span) -> Range:
    cell = chart.buffers.cells[span[0], span[1] - span[0] - 1]
    return int64(cell.first), int64(cell.end)


@inline
def _estimate(chart: Chart, cube: Record, choice: int, ranks: tuple[int, int]) -> float:
    buffers = chart.buffers
    score = buffers.choices[choice].estimate + chart.weights[chart.joints.columns[WORD_ORDER]] * cube.order
    for number in range(MOST_GAPS):
        if cube.fillers[number].end:
            score += buffers.items[buffers.ranked[ranks[number]]].score
    return score


@inline
def _push(chart: Chart, cube: int, choice: int, ranks: tuple[int, int], surprise: float) -> None:
    buffers, counts = chart.buffers, chart.buffers.counts[0]
    corner = buffers.corners[counts.corners]
    corner.cube, corner.choice, corner.ranks[0], corner.ranks[1] = cube, choice, ranks[0], ranks[1]
    priority = _estimate(chart, buffers.cubes[cube], choice, ranks) + surprise
    counts.waiting = heap_push(buffers.heap, counts.waiting, priority, counts.corners)
    counts.corners += 1


@inline
def _add_cube(chart: Chart, choices: Range, fillers: tuple[Range, Range], order: float) -> None:
    counts = chart.buffers.counts[0]
    if counts.cubes < len(chart.buffers.cubes):
        cube = chart.buffers.cubes[counts.cubes]
        cube.first, cube.end, cube.order = choices[0], choices[1], order
        for number in range(MOST_GAPS):
            cube.fillers[number].first, cube.fillers[number].end = fillers[number]
        _push(chart, counts.cubes, choices[0], (fillers[0][0], fillers[1][0]), 0.0)
        counts.cubes += 1


@inline
def _order_of_spans(chart: Chart, first: Span, later: Span) -> float:
    return score_spans(chart.joints.order, first, later) if len(chart.joints.order.regrets) else 0.0


@inline
def _order_of(chart: Chart, group: Record, gaps: tuple[Span, Span]) -> float:
    """The order score of the pairs that have a word in a gap."""
    if len(chart.joints.order.regrets) == 0:
        return 0.0
    score = score_spans(chart.joints.order, gaps[int64(group.is_swapped)], gaps[1 - group.is_swapped])
    for number in range(group.gaps):
        words, gap = int64(group.words), gaps[number]
        while words:
            word = group.start + trailing_zeros(words)
            if words & -words & group.words_before[number]:
                score += score_before(chart.joints.order, word, gap[0], gap[1])
            else:
                score += score_spans(chart.joints.order, gap, (word, word + 1))
            words &= words - 1
    return score


@inline
def _gap(group: Record, number: int, span: Span) -> Span:
    if number >= group.gaps:
        return NO_GAP
    if number == 0 and span[0] < group.start:
        return span[0], int64(group.start)
    if number == group.gaps - 1 and group.stop < span[1]:
        return int64(group.stop), span[1]
    return int64(group.inner[number, 0]), int64(group.inner[number, 1])


@inline
def _add_rules(chart: Chart, span: Span, start: int, stop: int) -> None:
    """Those whose words run from `start` to `stop`, with gaps for the rest of the span."""
    edges = GAP_BEFORE * (span[0] < start) | GAP_AFTER * (stop < span[1])
    row = chart.buffers.first_groups[start, stop - start - 1, edges]
    while row != NOTHING:
        group = chart.buffers.groups[row]
        row, gaps = group.following, (_gap(group, 0, span), _gap(group, 1, span))
        first = _cell(chart, gaps[0]) if group.gaps > 0 else _NO_FILLERS
        second = _cell(chart, gaps[1]) if group.gaps > 1 else _NO_FILLERS
        if (first[0] < first[1]) + (second[0] < second[1]) < group.gaps:
            continue
        if not group.reorders or allows_reordering(chart.layout, span, gaps):
            _add_cube(
                chart, (int64(group.first), int64(group.end)), (first, second), _order_of(chart, group, gaps)
            )


@inline
def _add_glue(chart: Chart, rule: int, fillers: tuple[Range, Range], order: float) -> None:
    if fillers[0][0] < fillers[0][1] and fillers[1][0] < fillers[1][1]:
        for way in range(WAYS if has_trees(chart) else 1):
            _add_cube(chart, (rule + way, rule + way + 1), fillers, order)


@inline
def _add_cubes(chart: Chart, span: Span) -> None:
    start, end = span
    for first in range(start, end):
        for stop in range(first + 1, end + 1):
            if first == start or stop == end or stop - first <= MOST_SOURCE_SYMBOLS - MOST_GAPS:
                _add_rules(chart, span, first, stop)
    for split in range(start + 1, end):
        left, right = (start, split), (split, end)
        if allows_reordering(chart.layout, span, (left, right)):
            fillers = _cell(chart, left), _cell(chart, right)
            _add_glue(chart, INVERTED, fillers, _order_of_spans(chart, right, left))


@inline
def _score_corner(chart: Chart, corner: Record, arc: Record, row: int) -> None:
    """Fill in the arc, and the item in `row`. An ill-formed one scores minus infinity."""
    buffers = chart.buffers
    cube, choice = buffers.cubes[corner.cube], buffers.choices[corner.choice]
    option = chart.options.records[choice.option]
    clear(arc.joint)
    arc.score, arc.lm, arc.option, arc.joint[WORD_ORDER] = choice.score, 0, choice.option, cube.order
    arc.backward = arc.forward = NOTHING
    for number in range(MOST_GAPS):
        arc.tails[number] = arc.fillings[number] = NOTHING
        if cube.fillers[number].end:
            arc.tails[number] = buffers.ranked[corner.ranks[number]]
            arc.score += buffers.items[arc.tails[number]].score
    if corner.choice == FINISH:
        finish(chart, buffers.items[arc.tails[0]], arc)
    else:
        join_words(chart, option, row, arc)
        if has_trees(chart) and not join_trees(chart, option, row, arc):
            arc.score = -np.inf
            return
    arc.score += chart.weights[LM] * arc.lm + weighted(chart.joints, chart.weights, arc.joint)


@inline
def _push_neighbours(chart: Chart, corner: Record, score: float) -> None:
    """Each corner has one way to it: along the choices, then the first gap, then the second."""
    cube, choice = chart.buffers.cubes[corner.cube], int64(corner.choice)
    first, second = int64(corner.ranks[0]), int64(corner.ranks[1])
    surprise = (
        _SURPRISE_PASSED_ON * (score - _estimate(chart, cube, choice, (first, second)))
        if score > -np.inf
        else 0.0
    )
    if second + 1 < cube.fillers[1].end:
        _push(chart, int64(corner.cube), choice, (first, second + 1), surprise)
    if second == cube.fillers[1].first:
        if first + 1 < cube.fillers[0].end:
            _push(chart, int64(corner.cube), choice, (first + 1, second), surprise)
        if first == cube.fillers[0].first and choice + 1 < cube.end:
            _push(chart, int64(corner.cube), choice + 1, (first, second), surprise)


@inline
def _keep(chart: Chart, arc: Record, first_item: int, is_goal: bool) -> None:
    buffers, counts = chart.buffers, chart.buffers.counts[0]
    key = EMPTY_SEQUENCE if is_goal else item_key(chart, buffers.items[counts.items])
    slot = buffers.recombined[slot_for(buffers.recombined, key, first_item - 1)]
    if slot.value < first_item:
        slot.value, counts.items = counts.items, counts.items + 1
        buffers.items[slot.value].score, buffers.items[slot.value].last_arc = -np.inf, NOTHING
    item = buffers.items[slot.value]
    arc.sibling, item.last_arc = item.last_arc, counts.arcs
    if arc.score > item.score:
        item.score, item.best_arc = arc.score, counts.arcs
    counts.arcs += 1


@kernel
def _fill(chart: Chart, cell: Record, beam: int, is_goal: bool) -> None:
    """From the cubes that wait. The beam is spent on corners, but never before a cell has an item."""
    buffers, counts = chart.buffers, chart.buffers.counts[0]
    cell.first, taken = counts.items, 0
    while counts.waiting and (taken < beam or counts.items == cell.first):
        corner, arc = buffers.corners[buffers.heap[0].item], buffers.arcs[counts.arcs]
        counts.waiting, taken = heap_drop_best(buffers.heap, counts.waiting), taken + 1
        _score_corner(chart, corner, arc, counts.items)
        if taken < beam:
            _push_neighbours(chart, corner, arc.score)
        if arc.score > -np.inf:
            _keep(chart, arc, int64(cell.first), is_goal)
    cell.end, counts.cubes, counts.corners, counts.waiting = counts.items, 0, 0, 0
    for row in range(cell.first, cell.end):
        place = row
        while (
            place > cell.first and buffers.items[buffers.ranked[place - 1]].score < buffers.items[row].score
        ):
            buffers.ranked[place], place = buffers.ranked[place - 1], place - 1
        buffers.ranked[place] = row


@inline
def _prefix(chart: Chart, end: int) -> Range:
    return int64(chart.buffers.prefixes[end].first), int64(chart.buffers.prefixes[end].end)


@kernel
def chart_search(chart: Chart) -> int:
    """Build the hypergraph, and return its goal."""
    buffers, counts = chart.buffers, chart.buffers.counts[0]
    for slot in buffers.recombined:
        slot.value = 0
    start_item(chart, buffers.items[0])
    buffers.ranked[0], buffers.prefixes[0].first, buffers.prefixes[0].end = 0, 0, 1
    counts.items, counts.arcs, beam = 1, 0, chart.limits.beam
    for end in range(1, chart.words + 1):
        starts = range(end - 1, max(end - chart.limits.max_span, 0) - 1, -1)
        for start in starts:
            _add_cubes(chart, (start, end))
            _fill(chart, buffers.cells[start, end - start - 1], beam, False)
        for start in starts:
            fillers = _prefix(chart, start), _cell(chart, (start, end))
            _add_glue(chart, STRAIGHT, fillers, _order_of_spans(chart, (0, start), (start, end)))
        _fill(chart, buffers.prefixes[end], PREFIX_BEAMS * beam, False)
    _add_cube(chart, (FINISH, FINISH + 1), (_prefix(chart, chart.words), _NO_FILLERS), 0.0)
    _fill(chart, buffers.prefixes[0], PREFIX_BEAMS * beam, True)
    return counts.items - 1

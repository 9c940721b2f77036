"""Phrase-based beam search, with a stack for each number of words covered (Koehn 2004).

Nearly all the cost is the language model's, so it is asked last. A hypothesis first *proposes* its
continuations, ranked by everything but the LM's view of the joint. Only a stack's best proposals are
scored in full, in one batch whose cache misses overlap.
"""

import numpy as np

from topicmt.features.joints import WORD_ORDER, Edge, add_jump, add_words_joint, clear, weighted
from topicmt.features.options import DISTORTION, LM
from topicmt.features.order import score_before
from topicmt.features.phrase_lm import prefetch_joint, score_after, score_end, state_key
from topicmt.lm.model import NO_WORD, start_sentence
from topicmt.native.grouping import slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE, MULTIPLIER, extend_key
from topicmt.native.intrinsics import bit_count, bit_length, trailing_zeros
from topicmt.native.jit import Array, Key, Record, inline, int64, kernel
from topicmt.native.ranking import rank_roughly
from topicmt.rules.table import DISCONTINUOUS, MONOTONE, SWAP
from topicmt.search.graph import NOTHING
from topicmt.search.preparation import START_CHOICE
from topicmt.search.space import Search
from topicmt.search.zones import NO_ZONE, allows, open_zone

_CANDIDATES_AHEAD = 12


@inline
def _future(search: Search, start: int, end: int) -> float:
    buffers = search.buffers
    return buffers.future_to_end[start] if end == search.words else buffers.future[start, end - start]


@inline
def _cover(node: Record, start: int, end: int) -> tuple[int, int]:
    """The first gap and the coverage after translating a span."""
    coverage = node.coverage | ((1 << (end - start)) - 1) << (start - node.gap)
    filled = trailing_zeros(~coverage)
    return node.gap + filled, coverage >> filled


@inline
def _jumps_owed(search: Search, gap: int, coverage: int, end: int) -> int:
    """Distortion still to pay: back to the first gap, then over what is covered (Moore and Quirk 2007)."""
    if gap == search.words:
        return 0
    if gap + bit_length(coverage) == search.words:  # the covered words at the end need no jump
        coverage &= (1 << bit_length(~coverage & ((1 << bit_length(coverage)) - 1))) - 1
    return abs(end - gap) + bit_count(coverage)


@inline
def _shortlist(search: Search, candidates: Array) -> int:
    """Copy the best candidates to the shortlist, in rough order. Returns how many."""
    buffers = search.buffers
    rank_roughly(candidates, buffers.bins, buffers.order)
    count = min(len(candidates), len(buffers.shortlist))
    for at in range(count):
        buffers.shortlist[at] = candidates[np.uint32(buffers.order[at])]
    return count


@inline
def _make_room(search: Search, place: int) -> None:
    buffers, waiting = search.buffers, search.buffers.waiting[place]
    waiting.count = _shortlist(search, buffers.candidates[place])
    for at in range(waiting.count):
        buffers.candidates[place, at] = buffers.shortlist[at]
    waiting.cutoff = buffers.shortlist[waiting.count - 1].priority


@inline
def _jump(search: Search, last: Record, entered: int) -> float:
    jumps = search.buffers.jumps
    return jumps[last.leaves + 1, entered - last.leaves + jumps.shape[1] // 2]


@inline
def _propose_span(
    search: Search,
    node: int,
    span: Record,
    place: int,
    base: float,
    future: float,
    best_jump: float,
    backward: int,
    forward: int,
) -> None:
    buffers, waiting = search.buffers, search.buffers.waiting[place]
    last = buffers.choices[buffers.nodes[node].choice]
    for row in range(span.first, span.end):
        choice = buffers.choices[row]
        if base + best_jump + choice.estimate + span.best_backward[backward] < waiting.cutoff:
            return
        new = buffers.candidates[place, waiting.count]
        new.priority = base + choice.estimate + choice.backward[backward] + _jump(search, last, choice.enters)
        new.future = future
        new.node, new.choice, new.backward, new.forward = node, row, backward, forward
        waiting.count += new.priority > waiting.cutoff
        if waiting.count == buffers.candidates.shape[1]:
            _make_room(search, place)


@inline
def _orientations(search: Search, node: Record, start: int, end: int) -> tuple[int, int]:
    """Backward for the new span and forward for the last one, as Moses judges them.

    Hierarchical orientation (Galley and Manning 2008) looks back at the block on top of the stack, and
    forward at whether the word next to the last span, on the new span's side, is still free.
    """
    last = search.buffers.choices[node.choice]
    if start >= last.end:
        way, beside, backward, forward = MONOTONE, last.end, start == node.block_end, start == last.end
    else:
        way, beside, backward, forward = SWAP, last.start - 1, end == node.block_start, end == last.start
    if search.limits.hierarchical:
        forward = beside >= node.gap and (node.coverage >> (beside - node.gap)) & 1 == 0
    return way if backward else DISCONTINUOUS, way if forward else DISCONTINUOUS


@inline
def _push_block(search: Search, row: int, start: int, end: int) -> tuple[int, int, int, Key]:
    """Shift a span onto a node's stack and reduce. Returns the new top, the node below it and a key."""
    nodes = search.buffers.nodes
    if not search.limits.hierarchical:
        row = NOTHING
    while row != NOTHING and (start == nodes[row].block_end or end == nodes[row].block_start):
        start, end, row = min(start, nodes[row].block_start), max(end, nodes[row].block_end), nodes[row].below
    under = EMPTY_SEQUENCE if row == NOTHING else nodes[row].blocks_key
    return start, end, row, extend_key(extend_key(under, start), end)


@inline
def _free_run(search: Search, node: Record, start: int) -> tuple[int, int]:
    """Where the untranslated words from `start` end, and where the next such words start."""
    ahead = node.coverage >> (start - node.gap)
    if ahead == 0:
        return search.words, search.words
    end = start + trailing_zeros(ahead)
    return end, end + trailing_zeros(~(node.coverage >> (end - node.gap)))


@inline
def _before_the_rest(search: Search, node: Record, word: int) -> float:
    """The order score of translating a word before all that are still untranslated."""
    score, start = 0.0, int64(node.gap)
    while start < search.words and len(search.joints.order.regrets):
        end, next_start = _free_run(search, node, start)
        score, start = score + score_before(search.joints.order, word, start, end), next_start
    return score


@inline
def _propose_in_run(search: Search, row: int, covered: int, run: tuple[int, int]) -> None:
    buffers, limits, node = search.buffers, search.limits, search.buffers.nodes[row]
    last, distortion_weight = buffers.choices[node.choice], search.weights[DISTORTION]
    elsewhere = node.future - _future(search, run[0], run[1])
    # A span must leave the first gap within reach, unless it starts there.
    window_end = node.gap + limits.distortion
    order_weight, known = search.weights[search.joints.columns[WORD_ORDER]], run[0]
    for start in range(run[0], min(run[1], max(window_end, node.gap + 1), last.end + limits.distortion + 1)):
        before = elsewhere + buffers.future[run[0], start - run[0]]
        last_end = min(run[1], start + limits.max_source_length, run[1] if start == node.gap else window_end)
        best_jump, pairs = -np.inf, 0.0
        for end in range(start + 1, last_end + 1):
            best_jump = max(best_jump, _jump(search, last, end - 1))
            if end > known:
                buffers.pairs[end - 1], known = _before_the_rest(search, node, end - 1), end
            span, pairs = buffers.spans[start, end - start - 1], pairs + buffers.pairs[end - 1]
            if span.first == span.end:
                continue
            future = before + _future(search, end, run[1])
            backward, forward = _orientations(search, node, start, end)
            gap, coverage = _cover(node, start, end)
            jumps = abs(start - last.end) + _jumps_owed(search, gap, coverage, end)
            base = node.score + future + last.forward[forward] - distortion_weight * jumps
            base += order_weight * (pairs - span.own_pairs)
            place = (covered + end - start) & (len(buffers.waiting) - 1)
            if base + best_jump + span.best[backward] > buffers.waiting[place].cutoff:
                if allows(search.layout, node, start, end, gap, coverage, limits.distortion):
                    _propose_span(search, row, span, place, base, future, best_jump, backward, forward)


@inline
def _propose(search: Search, row: int, covered: int) -> None:
    node = search.buffers.nodes[row]
    start = int64(node.gap)
    while start < search.words:
        end, next_start = _free_run(search, node, start)
        _propose_in_run(search, row, covered, (start, end))
        start = next_start


@inline
def _score_shortlist(search: Search, count: int, is_last: bool) -> None:
    """Put the LM's true score in place of its estimate."""
    buffers, scratch = search.buffers, search.buffers.scratch_states
    for at in range(-_CANDIDATES_AHEAD, count):
        if at + _CANDIDATES_AHEAD < count:
            ahead = buffers.shortlist[at + _CANDIDATES_AHEAD]
            word = search.options.words[buffers.choices[ahead.choice].first_word]
            prefetch_joint(search.lm, buffers.nodes[ahead.node].state, word)
        if at < 0:
            continue
        candidate = buffers.shortlist[at]
        choice = buffers.choices[candidate.choice]
        first, end = choice.first_word, choice.first_word + choice.length
        words, rest = search.options.words[first:end], buffers.alone.rest_scores[first:end]
        candidate.lm, state = score_after(
            search.lm, buffers.nodes[candidate.node].state, words, rest, scratch
        )
        candidate.has_own_state = state >= 0
        if candidate.has_own_state:
            buffers.shortlist_states[at] = scratch[state]
        if is_last:
            candidate.lm += score_end(search.lm, _state_of(search, at), scratch[2])
            candidate.priority -= max(choice.forward[0], choice.forward[1], choice.forward[2])
        candidate.priority += search.weights[LM] * (candidate.lm - choice.lm_alone)


@inline
def _state_of(search: Search, at: int) -> Record:
    buffers, candidate = search.buffers, search.buffers.shortlist[at]
    return (
        buffers.shortlist_states[at] if candidate.has_own_state else buffers.choice_states[candidate.choice]
    )


@inline
def _exact_score(search: Search, candidate: Record) -> float:
    tail = search.buffers.nodes[candidate.node]
    last, choice = search.buffers.choices[tail.choice], search.buffers.choices[candidate.choice]
    order = last.forward[candidate.forward] + choice.backward[candidate.backward]
    distortion = search.weights[DISTORTION] * abs(choice.start - last.end)
    return tail.score + choice.score + search.weights[LM] * candidate.lm + order - distortion


@inline
def _score_joint(search: Search, candidate: Record, values: Array) -> float:
    """The other models were made from the LM's text, so its state holds all the words that they could use."""
    tail, choice = search.buffers.nodes[candidate.node], search.buffers.choices[candidate.choice]
    last, words = search.buffers.choices[tail.choice], search.options.words[choice.first_word :]
    earlier = tail.state.words[1] if tail.state.length > 1 else NO_WORD
    left = Edge(int64(last.last_word), int64(earlier), int64(last.leaves))
    right = Edge(int64(words[0]), int64(words[1] if choice.length > 1 else NO_WORD), int64(choice.enters))
    clear(values)
    add_words_joint(search.joints, left, right, values)
    add_jump(search.joints, left.position, right.position, values)
    values[WORD_ORDER] = -search.buffers.spans[choice.start, choice.end - choice.start - 1].own_pairs
    for word in range(choice.start, choice.end):
        values[WORD_ORDER] += _before_the_rest(search, tail, word)
    return weighted(search.joints, search.weights, values)


@inline
def _fill_stack(search: Search, count: int, first_node: int, arcs: int, is_last: bool) -> tuple[int, int]:
    """Make nodes of the best of the shortlist, merging those that no continuation can tell apart."""
    buffers, nodes = search.buffers, first_node
    rank_roughly(buffers.shortlist[:count], buffers.bins, buffers.order)
    for at in buffers.order[:count]:
        candidate, state = buffers.shortlist[at], _state_of(search, at)
        choice = buffers.choices[candidate.choice]
        gap, coverage = _cover(buffers.nodes[candidate.node], choice.start, choice.end)
        block = _push_block(search, candidate.node, int64(choice.start), int64(choice.end))
        key = (
            EMPTY_SEQUENCE
            if is_last
            else extend_key((state_key(state) * MULTIPLIER + choice.key) * MULTIPLIER + block[3], coverage)
        )
        slot = buffers.recombined[slot_for(buffers.recombined, key, first_node - 1)]
        if slot.value < first_node:
            if nodes - first_node == search.limits.beam:
                if search.keeps_all_arcs:
                    continue
                break
            slot.value, nodes = nodes, nodes + 1
            node = buffers.nodes[slot.value]
            node.score, node.future, node.gap, node.coverage = -np.inf, candidate.future, gap, coverage
            node.block_start, node.block_end, node.below, node.blocks_key = block
            node.zone = open_zone(search.layout, choice.end - 1, gap, coverage)
            node.choice, node.state, node.last_arc = candidate.choice, state, NOTHING
        node, arc = buffers.nodes[slot.value], buffers.arcs[arcs]
        arc.score, arc.tails[0], arc.option = _exact_score(search, candidate), candidate.node, choice.option
        arc.lm, arc.backward, arc.forward = candidate.lm, candidate.backward, candidate.forward
        arc.fillings[0] = arc.fillings[1] = NOTHING
        arc.score += _score_joint(search, candidate, arc.joint)
        arc.sibling, node.last_arc = node.last_arc, arcs
        if arc.score > node.score:
            node.score, node.best_arc = arc.score, arcs
        arcs += 1
    return nodes, arcs


@kernel
def beam_search(search: Search) -> int:
    """Build the search graph. Returns its goal node; node 0 is its start."""
    buffers = search.buffers
    for slot in buffers.recombined:
        slot.value = 0
    for waiting in buffers.waiting:
        waiting.cutoff, waiting.count = -np.inf, 0
    root = buffers.nodes[0]
    root.score, root.future, root.gap, root.coverage = 0, buffers.future_to_end[0], 0, 0
    root.choice, root.zone, root.best_arc, root.last_arc = START_CHOICE, NO_ZONE, NOTHING, NOTHING
    root.block_start, root.block_end, root.below, root.blocks_key = 0, 0, NOTHING, EMPTY_SEQUENCE
    start_sentence(search.lm, root.state)
    first_node, nodes, arcs = 0, 1, 0
    for covered in range(1, search.words + 1):
        for row in range(first_node, nodes):
            _propose(search, row, covered - 1)
        place = covered & (len(buffers.waiting) - 1)
        waiting, first_node = buffers.waiting[place], nodes
        if waiting.count == 0:  # a glossary term can leave no way to cover this many words
            continue
        count = _shortlist(search, buffers.candidates[place, : waiting.count])
        waiting.cutoff, waiting.count = -np.inf, 0
        _score_shortlist(search, count, covered == search.words)
        nodes, arcs = _fill_stack(search, count, first_node, arcs, covered == search.words)
    return nodes - 1

"""The best distinct translations in a hypergraph.

Derivations grow from the goal, always at their last open node, in order of what they lose against the best.
Two that reach a node with the same words behind them and the same still to do end alike, so only the first
goes on.
"""

from typing import NamedTuple

import numpy as np

from topicmt.features.joints import add_to_features
from topicmt.features.options import BACKWARD, DISTORTION, FORWARD, LM, WORDS, target_side
from topicmt.native.grouping import new_map, slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE, MULTIPLIER, extend_key
from topicmt.native.jit import Array, Key, inline, int64, kernel
from topicmt.native.ranking import HEAP_ENTRY, heap_drop_best, heap_push
from topicmt.rules.table import FIRST_GAP, MOST_GAPS, is_gap
from topicmt.search.derivations import Derivations
from topicmt.search.graph import NOTHING, Graph

# The choice of an arc into an open node.
_STEP = np.dtype(
    [
        ("words", "u8"),  # the key of those after the node
        ("to_do", "u8"),  # the key of the symbols before it
        ("arc", "i4"),
        ("following", "i4"),  # the step taken before, which lies nearer to the goal
        ("parent", "i4"),  # the step whose gap the node fills, and that gap's place
        ("place", "i4"),
    ],
    align=True,
)
_STEPS_PER_WORD, _MOST_STEPS = 16, 1 << 22
_RULES_PER_WORD = 3  # at most: its own, and glue


class _Paths(NamedTuple):
    steps: Array
    heap: Array
    seen: Array


class _Open(NamedTuple):
    node: int
    words: Key
    to_do: Key
    parent: int
    place: int


@inline
def _write_derivation(graph: Graph, steps: Array, step: int, out: Derivations, row: int) -> None:
    features, written, last, last_end = out.features[row], out.offsets[row], NOTHING, 0
    while step != NOTHING:
        arc = graph.arcs[steps[step].arc]
        option, own = graph.options.records[arc.option], graph.options.features[arc.option]
        features[LM] += arc.lm
        if arc.backward != NOTHING:
            features[DISTORTION] -= abs(option.start - last_end)
            features[BACKWARD + arc.backward] += own[BACKWARD + arc.backward]
            if last != NOTHING:
                features[FORWARD + arc.forward] += graph.options.features[last, FORWARD + arc.forward]
        for feature in range(WORDS, len(features)):
            features[feature] += own[feature]
        add_to_features(graph.joint_columns, arc.joint, features)
        out.options[written] = arc.option
        for number in range(MOST_GAPS):
            out.fillings[written, number] = arc.fillings[number]
        written, last, last_end, step = written + 1, arc.option, option.end, steps[step].following
    out.offsets[row + 1] = written


@inline
def _next_open(graph: Graph, steps: Array, step: int) -> _Open:
    """Read back from a step's last symbol to the next node."""
    words, place = steps[step].words, int64(graph.options.records[graph.arcs[steps[step].arc].option].length)
    while True:
        arc, to_do = graph.arcs[steps[step].arc], steps[step].to_do
        symbols = target_side(graph.options.words, graph.options.records[arc.option])
        while place and not is_gap(symbols[place - 1]):
            words, place = extend_key(words, symbols[place - 1]), place - 1
        if place:
            for symbol in symbols[: place - 1]:
                to_do = extend_key(to_do, -1 - arc.tails[symbol - FIRST_GAP] if is_gap(symbol) else symbol)
            return _Open(int64(arc.tails[symbols[place - 1] - FIRST_GAP]), words, to_do, step, place - 1)
        step, place = int64(steps[step].parent), int64(steps[step].place)
        if arc.backward != NOTHING:
            return _Open(int64(arc.tails[0]), words, to_do, step, place)


@kernel
def _enumerate(graph: Graph, paths: _Paths, out: Derivations) -> tuple[int, bool]:
    """Returns how many were found, and whether the steps lasted."""
    steps, heap = paths.steps, paths.heap
    found = used = waiting = 0
    at, step, loss = _Open(graph.goal, EMPTY_SEQUENCE, EMPTY_SEQUENCE, NOTHING, 0), NOTHING, 0.0
    while True:
        slot = paths.seen[slot_for(paths.seen, extend_key(at.words * MULTIPLIER + at.to_do, at.node), 0)]
        is_new, slot.value, onward, node = slot.value == 0, 1, NOTHING, graph.nodes[at.node]
        if is_new and at.node == 0:
            out.scores[found] = graph.nodes[graph.goal].score - loss
            _write_derivation(graph, steps, step, out, found)
            found += 1
            if found == len(out.scores):
                return found, True
        elif is_new:
            arc = node.last_arc if len(out.scores) > 1 else node.best_arc
            while arc != NOTHING:
                if used == len(steps):
                    return found, False
                new = steps[used]
                new.words, new.to_do, new.parent, new.place = at[1:]
                new.arc, new.following = arc, step
                if arc == node.best_arc:
                    onward = used
                else:
                    waiting = heap_push(heap, waiting, graph.arcs[arc].score - node.score - loss, used)
                used, arc = used + 1, graph.arcs[arc].sibling if len(out.scores) > 1 else NOTHING
        if onward == NOTHING:
            if waiting == 0:
                return found, True
            loss, onward = -heap[0].priority, heap[0].item
            waiting = heap_drop_best(heap, waiting)
        at, step = _next_open(graph, steps, onward), onward


def best_derivations(graph: Graph, count: int, source_words: int) -> Derivations:
    """Fewer than `count` if there are no more, or if the rest are buried under ways to say the same."""
    rules = _RULES_PER_WORD * source_words + 1
    steps = rules if count == 1 else _STEPS_PER_WORD * count * (source_words + 1)
    while True:
        out = Derivations(
            np.empty(count),
            np.zeros((count, graph.options.features.shape[1]), np.float32),
            np.empty(count * rules, np.int64),
            np.empty((count * rules, MOST_GAPS), np.int8),
            np.zeros(count + 1, np.int64),
        )
        paths = _Paths(np.empty(steps, _STEP), np.empty(steps, HEAP_ENTRY), new_map(steps + 1))
        found, lasted = _enumerate(graph, paths, out)
        if lasted or (found and steps > _MOST_STEPS):
            used = out.offsets[found]
            return Derivations(
                out.scores[:found],
                out.features[:found],
                out.options[:used],
                out.fillings[:used],
                out.offsets[: found + 1],
            )
        steps *= 4

"""The best distinct translations in a search graph.

Paths grow backwards from the goal, in order of what they lose against the best. Two that reach a node
with the same words behind them end alike, so only the first goes on.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.joints import add_to_features
from topicmt.features.options import BACKWARD, DISTORTION, FORWARD, LM, WORDS, Options
from topicmt.native.grouping import new_map, offsets_of, ranges, slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, inline, kernel
from topicmt.native.ranking import HEAP_ENTRY, heap_drop_best, heap_push
from topicmt.search.space import NOTHING

# An arc, the step that follows it towards the goal, and the key of the words after the arc.
_STEP = np.dtype([("key", "u8"), ("arc", "i4"), ("following", "i4")], align=True)
_STEPS_PER_WORD = 16


class Graph(NamedTuple):
    nodes: Array
    arcs: Array
    goal: int
    options: Options
    joint_columns: Array


class Derivations(NamedTuple):
    """Best first. Translation k is made of options[offsets[k] : offsets[k + 1]]."""

    scores: Array
    features: Array
    options: Array
    offsets: Array

    def places(self, options: Options) -> Sentences:
        """Each translation's words, as places in those of the options."""
        chosen = options.records[self.options]
        return Sentences(
            ranges(chosen["first_word"], chosen["length"]), offsets_of(chosen["length"])[self.offsets]
        )

    def select(self, rows: Array) -> "Derivations":
        return Derivations(
            self.scores[rows], self.features[rows], *Sentences(self.options, self.offsets).select(rows)
        )


class _Paths(NamedTuple):
    steps: Array
    heap: Array
    seen: Array


@inline
def _write_derivation(graph: Graph, steps: Array, step: int, out: Derivations, row: int) -> None:
    features, written, last, last_end = out.features[row], out.offsets[row], NOTHING, 0
    while step != NOTHING:
        arc = graph.arcs[steps[step].arc]
        option, own = graph.options.records[arc.option], graph.options.features[arc.option]
        features[LM] += arc.lm
        features[DISTORTION] -= abs(option.start - last_end)
        features[BACKWARD + arc.backward] += own[BACKWARD + arc.backward]
        if last != NOTHING:
            features[FORWARD + arc.forward] += graph.options.features[last, FORWARD + arc.forward]
        for feature in range(WORDS, len(features)):
            features[feature] += own[feature]
        add_to_features(graph.joint_columns, arc.joint, features)
        out.options[written] = arc.option
        written, last, last_end, step = written + 1, arc.option, option.end, steps[step].following
    out.offsets[row + 1] = written


@kernel
def _enumerate(graph: Graph, paths: _Paths, out: Derivations) -> int:
    """Returns how many were found, or -1 if the steps ran out first."""
    steps, heap = paths.steps, paths.heap
    found = used = waiting = 0
    node, step, key, loss = graph.goal, NOTHING, EMPTY_SEQUENCE, 0.0
    while True:
        slot = paths.seen[slot_for(paths.seen, extend_key(key, node), 0)]
        is_new, slot.value, onward = slot.value == 0, 1, NOTHING
        if is_new and node == 0:
            out.scores[found] = graph.nodes[graph.goal].score - loss
            _write_derivation(graph, steps, step, out, found)
            found += 1
            if found == len(out.scores):
                return found
        elif is_new:
            best = graph.nodes[node].best_arc
            arc = graph.nodes[node].last_arc if len(out.scores) > 1 else best
            while arc != NOTHING:
                if used == len(steps):
                    return -1
                steps[used].key, steps[used].arc, steps[used].following = key, arc, step
                if arc == best:
                    onward = used
                else:
                    waiting = heap_push(
                        heap, waiting, graph.arcs[arc].score - graph.nodes[node].score - loss, used
                    )
                used, arc = used + 1, graph.arcs[arc].sibling if len(out.scores) > 1 else NOTHING
        if onward == NOTHING:
            if waiting == 0:
                return found
            loss, onward = -heap[0].priority, heap[0].item
            waiting = heap_drop_best(heap, waiting)
        step, key = onward, steps[onward].key
        taken = graph.arcs[steps[step].arc]
        option = graph.options.records[taken.option]
        for at in range(option.first_word + option.length - 1, option.first_word - 1, -1):
            key = extend_key(key, graph.options.words[at])
        node = taken.tail


def best_derivations(graph: Graph, count: int, source_words: int) -> Derivations:
    steps = source_words + 1 if count == 1 else _STEPS_PER_WORD * count * (source_words + 1)
    while True:
        out = Derivations(
            np.empty(count),
            np.zeros((count, graph.options.features.shape[1]), np.float32),
            np.empty(count * source_words, np.int64),
            np.zeros(count + 1, np.int64),
        )
        found = _enumerate(
            graph, _Paths(np.empty(steps, _STEP), np.empty(steps, HEAP_ENTRY), new_map(steps + 1)), out
        )
        if found >= 0:
            return Derivations(
                out.scores[:found],
                out.features[:found],
                out.options[: out.offsets[found]],
                out.offsets[: found + 1],
            )
        steps *= 4

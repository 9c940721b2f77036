"""The records and buffers of a chart search."""

from typing import NamedTuple

import numpy as np

from topicmt.features.dependency import STRUCTURE, DependencyModel
from topicmt.features.joints import Joints
from topicmt.features.options import Options
from topicmt.lm.model import MAX_ORDER, STATE, LanguageModel
from topicmt.native.grouping import new_map
from topicmt.native.jit import Array
from topicmt.native.ranking import HEAP_ENTRY
from topicmt.rules.table import MOST_GAPS
from topicmt.search.graph import ARC
from topicmt.search.shortlist import Alone
from topicmt.search.space import Limits
from topicmt.search.zones import Layout

GAP_BEFORE, GAP_AFTER, EDGE_KINDS = 1, 2, 4
PREFIX_BEAMS = 5  # the sentence's prefixes are few, so each can have a wider beam
_MOST_CUBES = 20_000  # of one span

# A translation of a span, with all that can still matter of it.
ITEM = np.dtype(
    [
        ("score", "f8"),
        ("best_arc", "i4"),
        ("last_arc", "i4"),
        # The longest prefix that the LM has, and its words' scores, which words before it can change.
        ("left_length", "i4"),
        ("is_open", "i4"),  # whether that prefix is the whole
        ("left_words", "i4", (MAX_ORDER - 1,)),
        ("left_scores", "f4", (MAX_ORDER - 1,)),
        ("state", STATE),
        ("first", "i4"),  # words
        ("second", "i4"),
        ("last", "i4"),
        ("enters", "i4"),  # source positions
        ("leaves", "i4"),
        ("structure", STRUCTURE),
    ],
    align=True,
)
CHOICE = np.dtype([("estimate", "f4"), ("score", "f4"), ("option", "i4"), ("arrangement", "i4")])
RANGE = np.dtype([("first", "i4"), ("end", "i4")])
# The choices of one source side that arrange their gaps alike, best first.
GROUP = np.dtype(
    [
        *RANGE.descr,
        ("start", "i4"),  # of its words
        ("stop", "i4"),
        ("gaps", "i4"),
        ("inner", "i4", (MOST_GAPS, 2)),  # each gap's span, where it has words on both sides
        ("words", "i4"),  # a bit for each from `start`
        ("words_before", "i4", (MOST_GAPS,)),  # those that are translated before each gap
        ("is_swapped", "?"),
        ("reorders", "?"),
        ("following", "i4"),  # the next group with the same start, stop and edges
    ],
    align=True,
)
# A group, and the items that can fill its gaps.
CUBE = np.dtype([*RANGE.descr, ("fillers", RANGE, (MOST_GAPS,)), ("order", "f4")], align=True)
CORNER = np.dtype([("cube", "i4"), ("choice", "i4"), ("ranks", "i4", (MOST_GAPS,))], align=True)
COUNTS = np.dtype([(name, "i8") for name in ("items", "arcs", "cubes", "corners", "waiting")])


class Grammar(NamedTuple):
    """What a chart search needs beside a phrase search's scorers."""

    dependencies: DependencyModel
    filling_weights: Array
    glue_features: Array  # a row for each of `glue.TREES`, straight and then inverted


class ChartBuffers(NamedTuple):
    alone: Alone
    choices: Array
    groups: Array
    first_groups: Array  # [start, length - 1, edges]
    cells: Array  # [start, length - 1]: a RANGE of `ranked`
    prefixes: Array  # [end]: the same for the sentence's first words
    ranked: Array  # each cell's items, best first
    items: Array
    arcs: Array
    cubes: Array
    corners: Array
    heap: Array
    recombined: Array
    counts: Array
    states: Array
    structures: Array


class Chart(NamedTuple):
    words: int
    layout: Layout
    limits: Limits
    weights: Array
    lm: LanguageModel
    joints: Joints
    has_joints: bool
    grammar: Grammar
    options: Options
    buffers: ChartBuffers


def new_chart_buffers(words: int, alone: Alone, limits: Limits) -> ChartBuffers:
    options, items = len(alone.estimates), (words + 1) * (limits.max_span + PREFIX_BEAMS) * limits.beam
    corners = _MOST_CUBES + (1 + MOST_GAPS) * PREFIX_BEAMS * limits.beam
    return ChartBuffers(
        alone=alone,
        choices=np.empty(options, CHOICE),
        groups=np.empty(options, GROUP),
        first_groups=np.empty((words, limits.max_span, EDGE_KINDS), np.int32),
        cells=np.empty((words, limits.max_span), RANGE),
        prefixes=np.empty(words + 1, RANGE),
        ranked=np.empty(items, np.int32),
        items=np.empty(items, ITEM),
        arcs=np.empty(items, ARC),
        cubes=np.empty(_MOST_CUBES, CUBE),
        corners=np.empty(corners, CORNER),
        heap=np.empty(corners, HEAP_ENTRY),
        recombined=new_map(2 * PREFIX_BEAMS * limits.beam),
        counts=np.zeros(1, COUNTS),
        states=np.zeros(2, STATE),
        structures=np.zeros(2, STRUCTURE),
    )

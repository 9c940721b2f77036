"""The records and buffers of a phrase search. A thread keeps its buffers from sentence to sentence."""

from typing import NamedTuple

import numpy as np

from topicmt.features.joints import Joints
from topicmt.features.options import Options
from topicmt.lm.model import STATE, LanguageModel
from topicmt.native.grouping import new_map
from topicmt.native.jit import Array
from topicmt.native.ranking import RANKING_BINS
from topicmt.rules.table import ORIENTATIONS
from topicmt.search.graph import ARC
from topicmt.search.shortlist import Alone
from topicmt.search.zones import Layout

CANDIDATES_PER_HYPOTHESIS = 8

# An option that is good enough to try, with its scores weighted.
CHOICE = np.dtype(
    [
        ("estimate", "f4"),  # score + the LM's on its own + the best forward orientation
        ("backward", "f4", (ORIENTATIONS,)),
        ("forward", "f4", (ORIENTATIONS,)),
        ("score", "f4"),  # of all that does not depend on context
        ("lm_alone", "f4"),
        ("option", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("first_word", "i4"),
        ("length", "i4"),
        ("last_word", "i4"),
        ("enters", "i4"),  # the source positions of its first word and of its last
        ("leaves", "i4"),
        ("key", "u8"),  # equal for choices that score the joint with the next phrase alike
    ],
    align=True,
)
SPAN = np.dtype(
    [
        ("first", "i4"),  # its choices, best first
        ("end", "i4"),
        ("best", "f4", (ORIENTATIONS,)),  # the best estimate + backward score, for each orientation
        ("own_pairs", "f4"),  # the order score of each of its words before all of them
        ("best_backward", "f4", (ORIENTATIONS,)),
    ],
    align=True,
)
# A hypothesis and a choice that could follow it.
CANDIDATE = np.dtype(
    [
        ("priority", "f8"),
        ("future", "f8"),
        ("node", "i4"),
        ("choice", "i4"),
        ("lm", "f4"),
        ("backward", "i1"),
        ("forward", "i1"),
        ("has_own_state", "?"),  # or else the choice's
    ],
    align=True,
)
WAITING = np.dtype([("cutoff", "f8"), ("count", "i8")])

# The search graph. A node is a hypothesis, and its arcs are the ways to it.
NODE = np.dtype(
    [
        ("score", "f8"),
        ("future", "f8"),
        ("coverage", "i8"),  # a bit for each word from `gap` on
        ("gap", "i4"),  # the first word not yet translated
        ("choice", "i4"),
        ("zone", "i4"),  # the innermost that is open
        # The top of the stack of blocks, and the node whose top block lies under it.
        ("block_start", "i4"),
        ("block_end", "i4"),
        ("below", "i4"),
        ("blocks_key", "u8"),
        ("best_arc", "i4"),
        ("last_arc", "i4"),
        ("state", STATE),
    ],
    align=True,
)


class Limits(NamedTuple):
    beam: int
    distortion: int
    options: int  # for each span
    max_source_length: int
    hierarchical: bool  # whether orientations are to the neighbouring block, or only to the phrase
    max_span: int = 0  # of a rule with gaps. With any, the search is a chart's.


class Buffers(NamedTuple):
    alone: Alone
    choices: Array
    choice_states: Array
    jumps: Array  # [position left + 1, jump + the longest]: the weighted distortion models
    pairs: Array  # by word: its order score after the hypothesis in hand
    spans: Array  # [start, length - 1]
    future: Array  # [start, length]: the estimate for translating these words
    future_to_end: Array  # [start]
    waiting: Array  # a ring with an entry for each stack that can be reached in one step
    candidates: Array  # [place in that ring, candidate]
    shortlist: Array
    shortlist_states: Array
    scratch_states: Array
    bins: Array
    order: Array
    recombined: Array
    nodes: Array
    arcs: Array


class Search(NamedTuple):
    words: int
    layout: Layout
    limits: Limits
    keeps_all_arcs: bool
    weights: Array
    lm: LanguageModel
    joints: Joints
    options: Options
    buffers: Buffers


def new_buffers(words: int, alone: Alone, limits: Limits) -> Buffers:
    options = len(alone.estimates)
    candidates = limits.beam * CANDIDATES_PER_HYPOTHESIS
    ring = 1 << limits.max_source_length.bit_length()
    return Buffers(
        alone=alone,
        choices=np.zeros(options + 1, CHOICE),
        choice_states=np.empty(options + 1, STATE),
        jumps=np.empty((words + 1, 2 * (limits.distortion + 2 * limits.max_source_length) + 1), np.float32),
        pairs=np.empty(words),
        spans=np.empty((words, limits.max_source_length), SPAN),
        future=np.empty((words + 1, limits.distortion + 1)),
        future_to_end=np.empty(words + 1),
        waiting=np.empty(ring, WAITING),
        candidates=np.empty((ring, 2 * candidates), CANDIDATE),
        shortlist=np.empty(candidates, CANDIDATE),
        shortlist_states=np.empty(candidates, STATE),
        scratch_states=np.zeros(3, STATE),
        bins=np.empty(RANKING_BINS + 1, np.int32),
        order=np.empty(2 * candidates, np.int32),
        recombined=new_map(2 * limits.beam),
        nodes=np.empty(words * limits.beam + 2, NODE),
        arcs=np.empty(words * candidates + 1, ARC),
    )

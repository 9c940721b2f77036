"""The records and buffers of one search. A thread keeps its buffers from sentence to sentence."""

from typing import NamedTuple

import numpy as np

from topicmt.features.joints import JOINT_COUNT, Joints
from topicmt.features.options import Options
from topicmt.lm.model import STATE, LanguageModel
from topicmt.native.grouping import new_map
from topicmt.native.jit import Array
from topicmt.native.ranking import RANKING_BINS
from topicmt.rules.table import ORIENTATIONS
from topicmt.search.zones import Layout

NOTHING = -1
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
ARC = np.dtype(
    [
        ("score", "f8"),  # of the best path that ends with this arc
        ("tail", "i4"),
        ("option", "i4"),
        ("sibling", "i4"),  # the arc into the same node that was added before it
        ("lm", "f4"),
        ("joint", "f4", (JOINT_COUNT,)),
        ("backward", "i1"),
        ("forward", "i1"),
    ],
    align=True,
)


class Limits(NamedTuple):
    beam: int
    distortion: int
    options: int  # for each span
    max_source_length: int
    hierarchical: bool  # whether orientations are to the neighbouring block, or only to the phrase


class Buffers(NamedTuple):
    choices: Array
    choice_states: Array
    estimates: Array  # by option
    option_lm: Array
    option_states: Array
    rest_scores: Array  # like Options.words: the LM's score for the rest of the phrase
    tried: Array  # the options that are good enough, by span and best first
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


def new_buffers(words: int, options: int, option_words: int, limits: Limits) -> Buffers:
    candidates = limits.beam * CANDIDATES_PER_HYPOTHESIS
    ring = 1 << limits.max_source_length.bit_length()
    return Buffers(
        choices=np.zeros(options + 1, CHOICE),
        choice_states=np.empty(options + 1, STATE),
        estimates=np.empty(options, np.float32),
        option_lm=np.empty(options, np.float32),
        option_states=np.empty(options, STATE),
        rest_scores=np.empty(option_words, np.float32),
        tried=np.empty(options + 1, np.int64),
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

"""The features that span the joints between runs of target words, beside the main LM. Any search can ask.

An option has them for its words on their own, and each joint corrects them.
"""

from typing import NamedTuple

import numpy as np

from topicmt.features.context import NO_CONTEXT, Context, has_bigrams, score_bigram
from topicmt.features.interpolation import Trigrams, score_in_trigram, trigrams_of
from topicmt.features.options import Options, affiliation, target_side
from topicmt.features.order import JUMP_FEATURE_COUNT, JUMP_FEATURES, NO_ORDER, Order, score_jump
from topicmt.lm.model import NO_WORD, LanguageModel, unigram_key
from topicmt.lm.tallies import NO_TALLIES, Tallies, is_empty, tally_for
from topicmt.native.hashing import extend_key
from topicmt.native.jit import Array, inline, int64, kernel
from topicmt.rules.table import is_gap

JOINT_FEATURES = (
    *("neighbour_bigrams", "neighbour_trigrams", "bias_lm", "parallel_lm", "context_bigram", "joint_network"),
    *("word_order", "dependency_lm", "label_mismatch", "sparse", *JUMP_FEATURES),
)
JOINT_COUNT = len(JOINT_FEATURES)
_NEIGHBOUR_BIGRAMS, _NEIGHBOUR_TRIGRAMS, _BIAS, _PARALLEL, _BIGRAM, _NETWORK = range(6)
WORD_ORDER, DEPENDENCY_LM, LABEL_MISMATCH, FILLINGS, _FIRST_JUMP = range(6, 11)
ABSENT = -1  # as a column


class Joints(NamedTuple):
    columns: Array  # of each joint feature, in the feature vector
    neighbours: Tallies
    trigrams: Trigrams
    context: Context
    order: Order


class Edge(NamedTuple):
    """The two words nearest to a joint, and where the nearest leaves or enters the source."""

    nearest: int
    further: int  # or NO_WORD
    position: int


def no_joints(lm: LanguageModel) -> Joints:
    """Of the same type as those in use, so that a search is compiled once."""
    trigrams = trigrams_of(lm, None, NO_TALLIES, 0)
    return Joints(np.full(JOINT_COUNT, ABSENT), NO_TALLIES, trigrams, NO_CONTEXT, NO_ORDER)


@inline
def _add_trigram(joints: Joints, earlier: int, last: int, word: int, sign: int, out: Array) -> None:
    """An n-gram that a neighbour has scores the similarity of the likest such."""
    key = extend_key(unigram_key(word), last)
    bigram = tally_for(joints.neighbours, key).similarity if last != NO_WORD else 0
    if bigram:
        out[_NEIGHBOUR_BIGRAMS] += sign * bigram
        out[_NEIGHBOUR_TRIGRAMS] += sign * tally_for(joints.neighbours, extend_key(key, earlier)).similarity
    if joints.trigrams.has_parallel or not is_empty(joints.trigrams.bias):
        bias, parallel = score_in_trigram(joints.trigrams, earlier, last, word)
        out[_BIAS] += sign * bias
        out[_PARALLEL] += sign * parallel


@inline
def _add_bigram(
    joints: Joints, last: int, left: int, jump: int, word: int, entered: int, sign: int, out: Array
) -> None:
    if has_bigrams(joints.context):
        counted, learnt = score_bigram(joints.context, last, left, jump, word, entered)
        out[_BIGRAM] += sign * counted
        out[_NETWORK] += sign * learnt


@inline
def add_jump(joints: Joints, left: int, entered: int, out: Array) -> None:
    for feature in range(JUMP_FEATURE_COUNT if len(joints.order.jumps) else 0):
        out[_FIRST_JUMP + feature] += score_jump(joints.order, feature, left, entered)


@inline
def add_words_joint(joints: Joints, left: Edge, right: Edge, out: Array) -> None:
    """Add to `out`, by joint feature, all but the jump's."""
    _add_trigram(joints, left.further, left.nearest, right.nearest, 1, out)
    _add_trigram(joints, NO_WORD, NO_WORD, right.nearest, -1, out)
    if right.further != NO_WORD:
        _add_trigram(joints, left.nearest, right.nearest, right.further, 1, out)
        _add_trigram(joints, NO_WORD, right.nearest, right.further, -1, out)
    jump = right.position - left.position
    _add_bigram(joints, left.nearest, left.position, jump, right.nearest, right.position, 1, out)
    _add_bigram(joints, NO_WORD, -1, 0, right.nearest, right.position, -1, out)


@inline
def add_word(joints: Joints, left: Edge, word: int, entered: int, moves: bool, out: Array) -> None:
    """A word in its context. It `moves` unless it enters the source where the one before it did."""
    _add_trigram(joints, left.further, left.nearest, word, 1, out)
    _add_bigram(joints, left.nearest, left.position, (entered - left.position) * moves, word, entered, 1, out)
    if moves:
        add_jump(joints, left.position, entered, out)


@inline
def clear(values: Array) -> None:
    for feature in range(JOINT_COUNT):
        values[feature] = 0


@inline
def add_to_features(columns: Array, values: Array, features: Array) -> None:
    for feature in range(JOINT_COUNT):
        if columns[feature] != ABSENT:
            features[columns[feature]] += values[feature]


@inline
def weighted(joints: Joints, weights: Array, values: Array) -> float:
    score = 0.0
    for feature in range(JOINT_COUNT):
        if joints.columns[feature] != ABSENT:
            score += weights[joints.columns[feature]] * values[feature]
    return score


@kernel
def _add_within(joints: Joints, options: Options, rows: Array, values: Array) -> None:
    for row in rows:
        option = options.records[row]
        earlier = last = last_entered = left = int64(NO_WORD)
        clear(values)
        for at, word in enumerate(target_side(options.words, option)):
            if is_gap(word):
                earlier = last = int64(NO_WORD)
                continue
            entered, leaves = affiliation(option, at)
            moves = last != NO_WORD and entered != last_entered
            add_word(joints, Edge(last, earlier, left), int64(word), entered, moves, values)
            earlier, last, last_entered, left = last, int64(word), entered, leaves
        add_to_features(joints.columns, values, options.features[row])


def add_within(joints: Joints, options: Options, rows: Array) -> None:
    _add_within(joints, options, rows, np.empty(JOINT_COUNT, np.float32))

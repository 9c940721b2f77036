"""Phrase pairs consistent with the word links (Koehn, Och and Marcu 2003), with their orientations."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from topicmt.align.links import Links
from topicmt.corpus.sentences import Sentences, words_in
from topicmt.native.grouping import group
from topicmt.native.hashing import EMPTY_SEQUENCE, MULTIPLIER, extend_key
from topicmt.native.jit import Array, Record, inline, kernel, view
from topicmt.rules.table import DISCONTINUOUS, LEXICAL_STEP, LINK_ROW_BITS, MONOTONE, SPACING_SHIFT, SWAP
from topicmt.rules.trees import ILL_FORMED, NO_GAP, NODE, tree_of

INSTANCE = np.dtype(
    [
        ("source_key", "u8"),
        ("target_key", "u8"),
        ("shape", "i8"),
        ("source_start", "i8"),  # in the whole corpus
        ("target_start", "i8"),
        ("tree", "u4"),
        ("source_lexical", "u2"),  # log weights, in LEXICAL_STEPs
        ("target_lexical", "u2"),
        ("cluster", "u2"),
        ("source_length", "u1"),
        ("target_length", "u1"),
        ("backward", "u1"),
        ("forward", "u1"),
        ("weight", "u2"),  # how many instances it stands for
    ],
    align=True,
)
# A word's links: where they reach on the other side and, for a source word, their rows.
_REACH = np.dtype([(name, "i8") for name in ("first", "last", "first_link", "end_link")])
_LONGEST_COMMON_PHRASE = 3
UNLINKED = -1  # as `last`


class Side(NamedTuple):
    text: Sentences
    lexical_weights: Array  # by token
    start_in_corpus: int


class AlignedText(NamedTuple):
    source: Side
    target: Side
    target_spaced: Array
    links: Links
    clusters: Array  # by sentence pair
    nodes: Array = np.zeros(0, NODE)  # by target token, where rules must be well-formed
    max_ill_formed_length: int = 0


class Pair(NamedTuple):
    """The sentence pair in hand."""

    row: int
    source: Array  # _REACH records
    target: Array
    nodes: Array


class Box(NamedTuple):
    source_start: int
    source_end: int
    target_start: int
    target_end: int


@inline
def _clear(reaches: Array) -> None:
    for word in range(len(reaches)):
        reaches[word].first, reaches[word].last = 1 << 30, UNLINKED
        reaches[word].first_link = reaches[word].end_link = 0


@inline
def _include(reach: Record, position: int) -> None:
    reach.first, reach.last = min(reach.first, position), max(reach.last, position)


@inline
def _orientation(pair: Pair, box: Box, step: int) -> int:
    """How the box lies to the block before it (step -1) or after it (step 1) in the target.

    This is Galley and Manning's (2008) hierarchical orientation. The neighbour before joins on if all the
    words between the two were translated earlier; the one after, if the first of them is translated later.
    """
    neighbour = box.target_start - 1 if step < 0 else box.target_end
    while 0 <= neighbour < len(pair.target) and pair.target[neighbour].last == UNLINKED:
        neighbour += step
    if 0 <= neighbour < len(pair.target):
        reach = pair.target[neighbour]
        anchor = reach.last if step < 0 else reach.first
    else:
        anchor = -1 if step < 0 else len(pair.source)
    is_left = anchor < box.source_start
    first, direction = (box.source_start - 1, -1) if is_left else (box.source_end, 1)
    for between in range(first, anchor, direction):
        reach = pair.source[between]
        if reach.last == UNLINKED:
            continue
        if (reach.last < box.target_start) != (step < 0):
            return DISCONTINUOUS
        if step > 0:
            break
    return MONOTONE if is_left == (step < 0) else SWAP


@inline
def is_consistent(pair: Pair, box: Box) -> bool:
    for word in range(box.target_start, box.target_end):
        reach = pair.target[word]
        if reach.last != UNLINKED and (reach.first < box.source_start or reach.last >= box.source_end):
            return False
    return True


@inline
def _link_bits(text: AlignedText, pair: Pair, box: Box) -> int:
    bits = 0
    for word in range(box.source_start, box.source_end):
        for link in text.links.pairs[pair.source[word].first_link : pair.source[word].end_link]:
            bits |= 1 << ((word - box.source_start) * LINK_ROW_BITS + link.target - box.target_start)
    return bits


@inline
def lexical_steps(weight: float) -> float:
    return min(weight / LEXICAL_STEP + 0.5, 2**16 - 1)


@inline
def _describe(side: Side, row: int, start: int, end: int) -> tuple:
    key, weight = EMPTY_SEQUENCE, 0.0
    for position in range(side.text.offsets[row] + start, side.text.offsets[row] + end):
        key = extend_key(key, side.text.words[position])
        weight += side.lexical_weights[position]
    return key, lexical_steps(weight), side.start_in_corpus + side.text.offsets[row] + start, end - start


@inline
def is_spaced(text: AlignedText, position: int) -> bool:
    return position == len(text.target_spaced) or text.target_spaced[position]


@inline
def _spacing_bits(text: AlignedText, first_position: int, length: int) -> int:
    bits = 0
    for boundary in range(length + 1):
        bits |= is_spaced(text, first_position + boundary) << boundary
    return bits


@inline
def _emit(
    text: AlignedText, pair: Pair, box: Box, links: int, max_length: int, out: Array, count: int
) -> int:
    """The box, and each way of widening it over unlinked target words."""
    source = _describe(text.source, pair.row, box.source_start, box.source_end)
    backward, forward = _orientation(pair, box, -1), _orientation(pair, box, 1)
    for start in range(box.target_start, max(box.target_end - max_length, 0) - 1, -1):
        if start < box.target_start and pair.target[start].last != UNLINKED:
            break
        for end in range(box.target_end, min(start + max_length, len(pair.target)) + 1):
            if end > box.target_end and pair.target[end - 1].last != UNLINKED:
                break
            tree = tree_of(pair.nodes, (start, end), (NO_GAP, NO_GAP), source[3] > text.max_ill_formed_length)
            if tree == ILL_FORMED:
                continue
            if count < len(out):
                new = out[count]
                new.source_key, new.source_lexical, new.source_start, new.source_length = source
                target = _describe(text.target, pair.row, start, end)
                new.target_key, new.target_lexical, new.target_start, new.target_length = target
                spacing = _spacing_bits(text, text.target.text.offsets[pair.row] + start, end - start)
                new.shape = links << (box.target_start - start) | spacing << SPACING_SHIFT
                new.cluster, new.backward, new.forward = text.clusters[pair.row], backward, forward
                new.weight, new.tree = 1, tree
            count += 1
    return count


@view
def read_pair(text: AlignedText, row: int, reaches: Array) -> Pair:
    sources = len(words_in(text.source.text, row))
    first = text.target.text.offsets[row]
    end = text.target.text.offsets[row + 1]
    pair = Pair(row, reaches[:sources], reaches[sources : sources + end - first], text.nodes[first:end])
    _clear(pair.source)
    _clear(pair.target)
    for at in range(text.links.offsets[row], text.links.offsets[row + 1]):
        link = text.links.pairs[at]
        own = pair.source[link.source]
        own.first_link, own.end_link = at if own.last == UNLINKED else own.first_link, at + 1
        _include(own, link.target)
        _include(pair.target[link.target], link.source)
    return pair


@kernel
def _extract(text: AlignedText, max_length: int, reaches: Array, out: Array) -> int:
    count = 0
    for row in range(len(text.clusters)):
        pair = read_pair(text, row, reaches)
        for start in range(len(pair.source)):
            first, last = 1 << 30, UNLINKED
            for end in range(start + 1, min(start + max_length, len(pair.source)) + 1):
                first, last = min(first, pair.source[end - 1].first), max(last, pair.source[end - 1].last)
                if last - first >= max_length:
                    break
                box = Box(start, end, first, last + 1)
                if last != UNLINKED and is_consistent(pair, box):
                    count = _emit(text, pair, box, _link_bits(text, pair, box), max_length, out, count)
    return count


def instances_from(text: AlignedText, extract: Callable[[Array, Array], int], expected: int) -> Array:
    """extract(reaches, out) fills in the instances that fit, and counts them all."""
    reaches = np.empty((text.source.text.lengths() + text.target.text.lengths()).max(initial=0), _REACH)
    out = np.empty(expected, INSTANCE)
    count = extract(reaches, out)
    if count > len(out):
        out = np.empty(count, INSTANCE)
        extract(reaches, out)
    return out[:count]


def extract_phrases(text: AlignedText, max_length: int) -> Array:
    """An INSTANCE record for each occurrence of a phrase pair."""
    return instances_from(text, partial(_extract, text, max_length), len(text.source.text.words) * max_length)


def thinned(instances: Array, most: int) -> Array:
    """Of a source phrase with more than `most` instances, a sample of about that many, weighted up."""
    rows = np.flatnonzero(instances["source_length"] <= _LONGEST_COMMON_PHRASE)
    phrases = group(instances["source_key"][rows])
    steps = (-(-phrases.sizes() // most)).clip(max=2**16 - 1)[phrases.of_row]
    rows, steps = rows[steps > 1], steps[steps > 1].astype(np.uint64)
    kept = np.ones(len(instances), bool)
    kept[rows] = (instances["source_start"][rows].astype(np.uint64) * MULTIPLIER >> 32) % steps == 0
    instances["weight"][rows] = steps
    return instances.compress(kept) if len(rows) else instances

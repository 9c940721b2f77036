"""Rules with gaps (Chiang 2007, section 3.2): a phrase pair, less one or two that lie within it.

All of these have linked words at their ends. Gaps do not touch in the source. The same words with the same
gaps count once, however far a gap at their edge could reach.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import new_map, slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE, MULTIPLIER, extend_key
from topicmt.native.intrinsics import trailing_zeros
from topicmt.native.jit import Array, Record, inline, int64, kernel
from topicmt.rules.extraction import (
    UNLINKED,
    AlignedText,
    Box,
    Pair,
    Side,
    instances_from,
    is_consistent,
    is_spaced,
    lexical_steps,
    read_pair,
)
from topicmt.rules.table import (
    FIRST_GAP,
    LINK_ROW_BITS,
    LONGEST_GAP,
    MOST_GAPS,
    MOST_SOURCE_SYMBOLS,
    MOST_TARGET_SYMBOLS,
    SPACING_SHIFT,
    gap_in_run,
)
from topicmt.rules.trees import ILL_FORMED, Span, place_of, root_of, tree_of

_BOX = np.dtype([(name, "i8") for name in Box._fields])
_NO_BOX = Box(0, 0, 0, 0)
_USUAL_RULES_PER_WORD, _MOST_RULES_OF_A_PAIR = 30, 40_000


class _Extraction(NamedTuple):
    text: AlignedText
    max_span: int
    boxes: Array  # of the pair in hand, by start and end
    first_boxes: Array  # by source position
    seen: Array


@inline
def _box(record: Record) -> Box:
    return Box(record.source_start, record.source_end, record.target_start, record.target_end)


@inline
def _source(box: Box) -> Span:
    return box.source_start, box.source_end


@inline
def _target(box: Box) -> Span:
    return box.target_start, box.target_end


@inline
def _symbols(span: Span, gaps: tuple[Span, Span]) -> int:
    return place_of(span[1], span[0], gaps)


@inline
def _find_boxes(extraction: _Extraction, pair: Pair) -> None:
    count = 0
    for start in range(len(pair.source)):
        extraction.first_boxes[start], first, last = count, 1 << 30, UNLINKED
        longest = extraction.max_span if pair.source[start].last != UNLINKED else 0
        for end in range(start + 1, min(start + longest, len(pair.source)) + 1):
            first, last = min(first, pair.source[end - 1].first), max(last, pair.source[end - 1].last)
            box = Box(start, end, first, last + 1)
            if pair.source[end - 1].last == UNLINKED or last - first >= LONGEST_GAP:
                continue
            if is_consistent(pair, box) and (
                len(pair.nodes) == 0 or root_of(pair.nodes, _target(box))[0] != ILL_FORMED
            ):
                new, count = extraction.boxes[count], count + 1
                new.source_start, new.source_end, new.target_start, new.target_end = box
    extraction.first_boxes[len(pair.source)] = count


@inline
def _describe(side: Side, row: int, span: Span, gaps: tuple[Span, Span]) -> tuple:
    """A side's key, lexical weight, run and length, and a bit for where in the span each symbol starts."""
    key, weight, offset = EMPTY_SEQUENCE, 0.0, side.text.offsets[row]
    run, position, place, starts = side.start_in_corpus + offset + span[0], span[0], 0, 0
    while position < span[1]:
        symbol, step = int64(side.text.words[offset + position]), 0
        for number in range(MOST_GAPS):
            if gaps[number][0] == position < gaps[number][1]:
                symbol, step = FIRST_GAP + number, gaps[number][1] - position
                run += gap_in_run(symbol, place, step)
        weight += 0 if step else side.lexical_weights[offset + position]
        key, starts = extend_key(key, symbol), starts | 1 << (position - span[0])
        position, place = position + max(step, 1), place + 1
    return key, lexical_steps(weight), run, place, starts


@inline
def _words_of(span: Span, gaps: tuple[Span, Span]) -> int:
    """A bit for each position of the span that lies in no gap."""
    bits = (1 << (span[1] - span[0])) - 1
    for gap in gaps:
        bits &= ~(((1 << (gap[1] - gap[0])) - 1) << max(gap[0] - span[0], 0))
    return bits


@inline
def _shape(text: AlignedText, pair: Pair, box: Box, words: int, starts: int, gaps: tuple[Span, Span]) -> int:
    shape, row = 0, 0
    while words:
        reach = pair.source[box.source_start + trailing_zeros(words)]
        for link in text.links.pairs[reach.first_link : reach.end_link]:
            shape |= 1 << (row * LINK_ROW_BITS + place_of(int64(link.target), box.target_start, gaps))
        words, row = words & (words - 1), row + 1
    first, boundary = text.target.text.offsets[pair.row] + box.target_start, SPACING_SHIFT
    starts |= 1 << (box.target_end - box.target_start)
    while starts:
        shape |= is_spaced(text, first + trailing_zeros(starts)) << boundary
        starts, boundary = starts & (starts - 1), boundary + 1
    return shape


@inline
def _emit(
    extraction: _Extraction, pair: Pair, box: Box, first: Box, second: Box, out: Array, count: int
) -> int:
    text = extraction.text
    in_source = (_source(first), _source(second))
    in_target = (_target(first), _target(second))
    words = _words_of(_source(box), in_source)
    if words == 0 or _symbols(_source(box), in_source) > MOST_SOURCE_SYMBOLS:
        return count
    if _symbols(_target(box), in_target) > MOST_TARGET_SYMBOLS:
        return count
    source = _describe(text.source, pair.row, _source(box), in_source)
    target = _describe(text.target, pair.row, _target(box), in_target)
    skipped = trailing_zeros(words)
    key = extend_key(
        source[0] * MULTIPLIER + target[0], (box.source_start + skipped) << 32 | words >> skipped
    )
    slot = extraction.seen[slot_for(extraction.seen, key, pair.row)]
    if slot.value > pair.row:
        return count
    slot.value = pair.row + 1
    if count < len(out):
        new = out[count]
        new.source_key, new.source_lexical, new.source_start, new.source_length = source[:4]
        new.target_key, new.target_lexical, new.target_start, new.target_length = target[:4]
        new.shape = _shape(text, pair, box, words, target[4], in_target)
        new.tree = tree_of(pair.nodes, _target(box), in_target, True)
        new.cluster, new.backward, new.forward, new.weight = text.clusters[pair.row], 0, 0, 1
    return count + 1


@inline
def _subtract(extraction: _Extraction, pair: Pair, box: Box, out: Array, count: int, most: int) -> int:
    boxes, firsts, end = extraction.boxes, extraction.first_boxes, box.source_end
    for first in boxes[firsts[box.source_start] : firsts[min(box.source_start + MOST_SOURCE_SYMBOLS, end)]]:
        if first.source_end > end or count >= most:
            continue
        count = _emit(extraction, pair, box, _box(first), _NO_BOX, out, count)
        room = MOST_SOURCE_SYMBOLS - MOST_GAPS - (first.source_start - box.source_start)
        for second in boxes[
            firsts[min(first.source_end + 1, end)] : firsts[min(first.source_end + room + 1, end)]
        ]:
            if second.source_end <= end:
                count = _emit(extraction, pair, box, _box(first), _box(second), out, count)
    return count


@kernel
def _extract(extraction: _Extraction, reaches: Array, out: Array) -> int:
    count = 0
    for slot in extraction.seen:
        slot.value = 0
    for row in range(len(extraction.text.clusters)):
        pair, most = read_pair(extraction.text, row, reaches), count + _MOST_RULES_OF_A_PAIR
        _find_boxes(extraction, pair)
        for box in extraction.boxes[: extraction.first_boxes[len(pair.source)]]:
            count = _subtract(extraction, pair, _box(box), out, count, most)
    return count


def extract_gapped(text: AlignedText, max_span: int) -> Array:
    """An INSTANCE record for each rule that phrase pairs of up to `max_span` source words give."""
    longest = text.source.text.lengths().max(initial=0)
    boxes, firsts = np.empty(longest * max_span, _BOX), np.empty(longest + 1, np.int64)
    extraction = _Extraction(text, max_span, boxes, firsts, new_map(_MOST_RULES_OF_A_PAIR))
    return instances_from(
        text, partial(_extract, extraction), len(text.source.text.words) * _USUAL_RULES_PER_WORD
    )

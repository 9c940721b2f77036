"""Between the table of word pairs and the cells of sentence pairs.

A shard has a cell for each source token and each target token of its sentence. Looking each up by hash
would miss the cache every time. Instead we go source word by source word: its row of the table is spread
over a dense array, which then serves every place where the word stands.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.native.grouping import offsets_of, order_by, records
from topicmt.native.intrinsics import prefetch, trailing_zeros
from topicmt.native.jit import Array, inline, kernel
from topicmt.native.lanes import LANES, above, load, spread

PAIR = np.dtype([("source", "i4"), ("target", "i4"), ("count", "f4")])
_ROW = np.dtype([("cells", "i8"), ("targets", "i4"), ("length", "i4")])  # one source token's cells
_ROWS_AHEAD = 6
_VALUES_PER_LINE = 16
_MASK_BITS = 7 * LANES
_NEGLIGIBLE = 2e-3  # posteriors up to this are not counted
_SMALLEST_COUNT = 0.01  # a pair that a shard counts no more than this is dead there


class Cells(NamedTuple):
    values: Array  # each sentence pair's matrix, a row for each source token, with a spare lane after it
    offsets: Array  # where each matrix starts
    target_words: Array
    rows: Array  # grouped by source word
    rows_of_word: Array


def cells_of(source: Sentences, target: Sentences, source_forms: int) -> Cells:
    widths, sentence = target.lengths(), source.sentence_of_word()
    offsets = offsets_of(source.lengths() * widths + LANES) + LANES
    starts = offsets_of(widths[sentence])[:-1] + (sentence + 1) * LANES
    order, rows_of_word = order_by(source.words, source_forms)
    rows = records(_ROW, cells=starts, targets=target.offsets[sentence], length=widths[sentence]).take(order)
    values = np.zeros(offsets[-1] + LANES * widths.max(initial=0), np.float32)
    return Cells(values, offsets, target.words, rows, rows_of_word)


@inline
def _prefetch_row(cells: Cells, row: int) -> None:
    ahead = cells.rows[min(row + _ROWS_AHEAD, len(cells.rows) - 1)]
    for column in range(0, 4 * _VALUES_PER_LINE, _VALUES_PER_LINE):
        prefetch(cells.values, ahead.cells + column)
        prefetch(cells.target_words, ahead.targets + column)


@kernel
def _spread(pairs: Array, cells: Cells, discount: float, by_target: Array) -> None:
    first = 0
    while first < len(pairs):
        word, end = pairs[first].source, first
        while end < len(pairs) and pairs[end].source == word:
            count = pairs[end].count
            by_target[pairs[end].target] = count * count / (count + discount)
            end += 1
        for row in range(cells.rows_of_word[word], cells.rows_of_word[word + 1]):
            _prefetch_row(cells, row)
            values = cells.values[cells.rows[row].cells :]
            targets = cells.target_words[cells.rows[row].targets :]
            for column in range(cells.rows[row].length):
                values[column] = by_target[np.uint32(targets[column])]
        for pair in range(first, end):
            by_target[pairs[pair].target] = 0
        first = end


def spread_counts(table: Iterable[Array], cells: Cells, target_forms: int, discount: float) -> None:
    """Give each cell its word pair's count. The table comes in sections, each grouped by source word.

    Large counts lose `discount` and small ones nearly vanish, as under a sparse Dirichlet prior.
    """
    by_target = np.zeros(target_forms, np.float32)
    for pairs in table:
        _spread(pairs, cells, discount, by_target)


class _Sums(NamedTuple):
    """The sums of one source word's row, and the pairs that finished rows are written to."""

    by_target: Array
    touched: Array
    pairs: Array


def _new_sums(target_forms: int, most_pairs: int) -> _Sums:
    return _Sums(np.zeros(target_forms), np.empty(target_forms + 1, np.int32), np.empty(most_pairs + 1, PAIR))


@inline
def _add(sums: _Sums, touched: int, target: int, count: float) -> int:
    before = sums.by_target[np.uint32(target)]
    sums.by_target[np.uint32(target)] = before + count
    sums.touched[np.uint32(touched)] = target
    return touched + (before == 0)


@inline
def _finish_row(sums: _Sums, touched: int, source: int, floor: float, written: int) -> int:
    for at in range(touched):
        target, pair = sums.touched[at], sums.pairs[written]
        pair.source, pair.target, pair.count = source, target, sums.by_target[target]
        written += sums.by_target[target] > floor
        sums.by_target[target] = 0
    return written


@kernel
def _collect(cells: Cells, sums: _Sums) -> int:
    written = 0
    for word in range(len(cells.rows_of_word) - 1):
        touched = 0
        for row in range(cells.rows_of_word[word], cells.rows_of_word[word + 1]):
            _prefetch_row(cells, row)
            first, targets, length = cells.rows[row].cells, cells.rows[row].targets, cells.rows[row].length
            for start in range(0, length, _MASK_BITS):
                passing = 0
                for lane in range(0, min(_MASK_BITS, length - start), LANES):
                    passing |= above(load(cells.values, first + start + lane), spread(_NEGLIGIBLE)) << lane
                passing &= (1 << min(_MASK_BITS, length - start)) - 1
                while passing:
                    column = start + trailing_zeros(passing)
                    target = cells.target_words[np.uint64(targets + column)]
                    touched = _add(sums, touched, target, cells.values[np.uint64(first + column)])
                    passing &= passing - 1
        written = _finish_row(sums, touched, word, _SMALLEST_COUNT, written)
    return written


def collect_counts(cells: Cells, target_forms: int) -> Array:
    """The cells' values summed by word pair and grouped by source word."""
    sums = _new_sums(target_forms, len(cells.values))  # only the pages written to take memory
    return sums.pairs[: _collect(cells, sums)]


@kernel
def _merge(pairs: Array, next_of_block: Array, block_ends: Array, source_forms: int, sums: _Sums) -> int:
    written = 0
    while True:
        word = source_forms
        for block in range(len(block_ends)):
            if next_of_block[block] < block_ends[block]:
                word = min(word, pairs[next_of_block[block]].source)
        if word == source_forms:
            return written
        touched = 0
        for block in range(len(block_ends)):
            at = next_of_block[block]
            while at < block_ends[block] and pairs[at].source == word:
                touched = _add(sums, touched, pairs[at].target, pairs[at].count)
                at += 1
        for block in range(len(block_ends)):
            at = next_of_block[block]
            while at < block_ends[block] and pairs[at].source == word:
                pairs[at].count = sums.by_target[np.uint32(pairs[at].target)]
                at += 1
            next_of_block[block] = at
        written = _finish_row(sums, touched, word, 0.0, written)


def merge_counts(pairs: Array, bounds: Array, sizes: Sequence[int]) -> Array:
    """Sum blocks of pairs, each in order of source word. `sizes` are the numbers of forms.

    Each of `pairs` is left with its sum in place of its own count.
    """
    sums = _new_sums(sizes[1], len(pairs))
    return sums.pairs[: _merge(pairs, bounds[:-1].copy(), bounds[1:].copy(), sizes[0], sums)]

"""N-gram counts, adjusted as Kneser-Ney needs them (Heafield et al. 2013, section 3.2).

Windows are shared out by their second-to-last word. An n-gram then lies in one bucket with every n-gram
of the same context and with its own suffixes down to the bigram, so a bucket is counted on its own.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import END, START, Sentences
from topicmt.native.grouping import group, offsets_of, records
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, kernel

BEFORE_START = -1
_USUAL_SENTENCE_WORDS = 20
COUNTED = np.dtype(
    [
        ("key", "u8"),
        ("context", "u8"),  # the key of all but the last word
        ("count", "f8"),  # adjusted
        ("suffix", "i4"),  # the row of all but the first word one order down; for a bigram, its last word
        ("first_word", "i4"),
        ("occurrences", "f4"),
        ("kept", "?"),  # survives pruning
    ],
    align=True,
)


@kernel
def _fill_windows(text: Sentences, windows: Array) -> None:
    row = 0
    for sentence in range(len(text.offsets) - 1):
        start, end = text.offsets[sentence], text.offsets[sentence + 1]
        for position in range(start, end + 1):
            windows[row, 0] = text.words[position] if position < end else END
            for back in range(1, windows.shape[1]):
                if position - back >= start:
                    windows[row, back] = text.words[position - back]
                else:
                    windows[row, back] = START if position - back == start - 1 else BEFORE_START
            row += 1


def windows_of(text: Sentences, order: int) -> Array:
    """A row for each word and sentence end: the word, then those before it, latest first."""
    windows = np.empty((len(text.words) + len(text.offsets) - 1, order), np.int32)
    _fill_windows(text, windows)
    return windows


def parts_of_buckets(word_counts: Array, buckets: int, most_windows: int) -> Array:
    """Where each bucket's parts start. The bucket of a word such as "the" is too large to count at once."""
    counts = word_counts.astype(np.float64)
    counts[START] = counts.sum() / _USUAL_SENTENCE_WORDS
    sizes = np.bincount(np.arange(len(counts)) % buckets, counts, buckets)
    return offsets_of((1 + sizes // most_windows).astype(np.int64))


def part_of_window(windows: Array, first_parts: Array) -> Array:
    """Within a bucket, windows go by the word one further back, so only bigrams span parts."""
    buckets = windows[:, 1] % (len(first_parts) - 1)
    if first_parts[-1] == len(first_parts) - 1:
        return buckets
    further = windows[:, 2 % windows.shape[1]]
    return (
        first_parts[buckets] + np.where(further < 0, windows[:, 0], further) % np.diff(first_parts)[buckets]
    )


def _threshold(prune: list[int], length: int) -> int:
    return prune[min(length, len(prune)) - 1]


def with_bigrams(bigrams: Array, orders: list[Array], prune: list[int]) -> Array:
    """A bucket's bigrams so far, and those of one more part, whose trigrams then point to them."""
    joined = np.concatenate([bigrams, orders[0]])
    same = group(joined["key"])
    merged = joined[same.first_row]
    merged["count"], merged["occurrences"] = same.sums(joined["count"]), same.sums(joined["occurrences"])
    merged["kept"] = merged["occurrences"] > _threshold(prune, 2)
    for trigrams in orders[1:2]:
        trigrams["suffix"] = same.of_row[len(bigrams) + trigrams["suffix"]]
    return merged


@kernel
def _keys(windows: Array, rows: Array, first_column: int, end_column: int, keys: Array) -> None:
    for at in range(len(rows)):
        key = EMPTY_SEQUENCE
        for column in range(first_column, end_column):
            key = extend_key(key, windows[rows[at], column])
        keys[at] = key


def keys_of(windows: Array, rows: Array, first_column: int, end_column: int) -> Array:
    keys = np.empty(len(rows), np.uint64)
    _keys(windows, rows, first_column, end_column, keys)
    return keys


def adjusted_counts(windows: Array, prune: list[int]) -> list[Array]:
    """COUNTED records for each order from 2.

    The longest n-grams, and those that open a sentence, count occurrences. The others count the
    different words seen before them.
    """
    order = windows.shape[1]
    orders: list[Array] = []
    rows, occurrences = np.empty(0, np.int64), np.empty(0)
    for length in range(order, 1, -1):
        opens = windows[:, length - 1] != BEFORE_START if length == order else windows[:, length - 1] == START
        own_rows = np.flatnonzero(opens)
        longer = len(rows)
        rows = np.concatenate([rows, own_rows])
        keys = keys_of(windows, rows, 0, length)
        ngrams = group(keys)
        if orders:
            orders[-1]["suffix"] = ngrams.of_row[:longer]
        occurrences = ngrams.sums(np.concatenate([occurrences, np.ones(len(own_rows))]))
        rows = rows[ngrams.first_row]
        orders.append(
            records(
                COUNTED,
                key=keys[ngrams.first_row],
                context=keys_of(windows, rows, 1, length),
                count=ngrams.sizes(),
                first_word=windows[rows, length - 1],
                occurrences=occurrences,
                kept=occurrences > _threshold(prune, length),
            )
        )
    orders[-1]["suffix"] = windows[rows, 0]
    return orders[::-1]


def counts_of_counts(counts: Array) -> Array:
    """How many of the counts are 1, 2, 3 and 4."""
    return np.bincount(np.minimum(counts, 5).astype(np.int64), minlength=6)[1:5]


class Totals(NamedTuple):
    """What the buckets must pool before any can go on. Totals add."""

    unigram_counts: Array  # adjusted, by word id
    counts_of_counts: Array  # for each order from 2


def totals_of(orders: list[Array], vocabulary_size: int) -> Totals:
    return Totals(
        np.bincount(orders[0]["suffix"], minlength=vocabulary_size),
        np.array([counts_of_counts(ngrams["count"]) for ngrams in orders]),
    )

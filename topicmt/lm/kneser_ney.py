"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), from adjusted counts to a model's table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import START, UNKNOWN, Sentences
from topicmt.lm.counting import Totals, adjusted_counts, counts_of_counts, totals_of, windows_of
from topicmt.lm.model import DEAD_END, NGRAM, UNIGRAM
from topicmt.native.grouping import group, key_order, records
from topicmt.native.hashing import build_section, find_in_section
from topicmt.native.jit import Array

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
PROBABILITY = np.dtype([("key", "u8"), ("value", "f4"), ("first_word", "i4")])
BACKOFF = np.dtype([("key", "u8"), ("value", "f4")])


class Smoothing(NamedTuple):
    discounts: Array  # for each order from 1, for counts of 0, 1, 2, and 3 or more
    unigrams: Array  # probabilities by word id
    fallback_orders: Array  # those with too little text to estimate discounts from


def _discounts(seen: Array) -> Array | None:
    """Chen and Goodman's equation 26, from how many n-grams were seen once to four times."""
    if not seen[:3].all():
        return None
    counts = np.arange(1, 4)
    discounts = counts - (counts + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:3]
    return np.r_[0, discounts] if (discounts > 0).all() else None


def _discounted(counts: Array, discounts: Array) -> Array:
    return counts - discounts[np.minimum(counts, 3).astype(np.int64)]


def smoothing_of(totals: Totals) -> Smoothing:
    counts = totals.unigram_counts
    estimates = [_discounts(seen) for seen in (counts_of_counts(counts), *totals.counts_of_counts)]
    discounts = np.array([FALLBACK_DISCOUNTS if estimate is None else estimate for estimate in estimates])
    own = _discounted(counts, discounts[0]) / counts.sum()
    # Words of the vocabulary that this text lacks score as the unknown word does.
    unigrams = own + (1 - own.sum()) / (np.count_nonzero(counts) + 1)
    return Smoothing(discounts, unigrams, np.flatnonzero([estimate is None for estimate in estimates]) + 1)


class Interpolated(NamedTuple):
    probabilities: Array  # PROBABILITY records
    backoffs: Array  # BACKOFF records of contexts longer than a word, which belong to other buckets' n-grams
    word_backoffs: Array  # PROBABILITY records of one-word contexts


def _interpolate_order(ngrams: Array, discounts: Array, lower: Array) -> tuple[Array, Array, Array, Array]:
    """Each n-gram's probability, the kept ones' records, their contexts' records, and a row of each context.

    A pruned n-gram's whole count goes to its context's backoff.
    """
    counts, kept, contexts = ngrams["count"], ngrams["kept"], group(ngrams["context"])
    own = _discounted(counts, discounts) * kept / contexts.sums(counts)[contexts.of_row]
    backoff = 1 - contexts.sums(own)
    mixed = own + backoff[contexts.of_row] * lower[ngrams["suffix"]]
    entries = records(PROBABILITY, key=ngrams["key"], value=np.log(mixed), first_word=ngrams["first_word"])
    extended = contexts.sums(kept) > 0
    rows = contexts.first_row[extended]
    backoffs = records(BACKOFF, key=ngrams["context"][rows], value=np.log(backoff[extended]))
    return mixed, entries if kept.all() else entries.compress(kept), backoffs, rows


def interpolate(bigrams: Array, parts: Iterable[list[Array]], smoothing: Smoothing) -> Iterator[Interpolated]:
    """The probabilities of each part of a bucket, given its orders from 3. The first has the bigrams'."""
    of_bigrams, entries, backoffs, rows = _interpolate_order(
        bigrams, smoothing.discounts[1], smoothing.unigrams
    )
    words = records(PROBABILITY, value=backoffs["value"], first_word=bigrams["first_word"][rows])
    for orders in parts:
        lower, probabilities, contexts = of_bigrams, [entries], [backoffs[:0]]
        for ngrams, discounts in zip(orders, smoothing.discounts[2:], strict=True):
            lower, kept, extended, _ = _interpolate_order(ngrams, discounts, lower)
            probabilities.append(kept)
            contexts.append(extended)
        yield Interpolated(np.concatenate(probabilities), np.concatenate(contexts), words)
        entries, words = entries[:0], words[:0]


def unigram_entries(smoothing: Smoothing, word_backoffs: Array) -> Array:
    entries = records(UNIGRAM, probability=np.log(smoothing.unigrams), backoff=DEAD_END)
    entries["backoff"][word_backoffs["first_word"]] = word_backoffs["value"]
    entries["probability"][START] = entries["probability"][UNKNOWN]  # never predicted
    return entries


def table_section(probabilities: Array, backoffs: Array, sections: int) -> dict[str, Array]:
    """One section of the n-gram table, and the first word of each n-gram in it, to spell them out by."""
    ordered = probabilities.take(key_order(probabilities["key"]))
    entries = records(NGRAM, key=ordered["key"], probability=ordered["value"], backoff=DEAD_END)
    slots = build_section(entries, sections)
    slots["backoff"][find_in_section(slots, sections, backoffs["key"])] = backoffs["value"]
    return {"slots": slots, "first_words": ordered["first_word"]}


def estimate_whole(text: Sentences, vocabulary_size: int, order: int, prune: list[int]) -> dict[str, Array]:
    """The arrays of a model small enough to be one bucket."""
    orders = adjusted_counts(windows_of(text, order), prune)
    smoothing = smoothing_of(totals_of(orders, vocabulary_size))
    [bucket] = interpolate(orders[0], [orders[1:]], smoothing)
    section = table_section(bucket.probabilities, bucket.backoffs, 1)
    bounds = np.array([0, len(section["slots"])])
    return section | {"bounds": bounds, "unigrams": unigram_entries(smoothing, bucket.word_backoffs)}

"""How often each word pair is linked, and the lexical weights that follow (Koehn, Och and Marcu 2003)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.align.links import Links
from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.native.grouping import group, records
from topicmt.native.jit import Array
from topicmt.store.arrays import load_fields

EMPTY_WORD = UNKNOWN  # what unlinked words are paired with; no word of the corpus has this id
LINK_COUNT = np.dtype([("key", "u8"), ("count", "u4"), ("cluster", "u4")])
_HALF = np.uint64(32)


class Lexicon(NamedTuple):
    keys: Array  # word pairs, sorted by source and then target id
    counts: Array
    source_totals: Array
    target_totals: Array


def load_lexicon(folder: Path) -> Lexicon:
    return load_fields(Lexicon, folder)


def pair_keys(source_words: Array, target_words: Array) -> Array:
    return source_words.astype(np.uint64) << _HALF | target_words.astype(np.uint64)


def words_of(keys: Array) -> tuple[Array, Array]:
    return (keys >> _HALF).astype(np.int64), keys.astype(np.uint32).astype(np.int64)


class _Pairings(NamedTuple):
    """Every link, then every unlinked token, by position in the shard. -1 is the empty word."""

    source: Array
    target: Array
    keys: Array


def _pairings(source: Sentences, target: Sentences, links: Links) -> _Pairings:
    linked = links.positions(source, target)
    alone = [
        np.flatnonzero(np.bincount(positions, minlength=len(text.words)) == 0)
        for positions, text in zip(linked, (source, target), strict=True)
    ]
    in_source = np.concatenate([linked[0], alone[0], np.full(len(alone[1]), -1)])
    in_target = np.concatenate([linked[1], np.full(len(alone[0]), -1), alone[1]])
    words = np.append(source.words, EMPTY_WORD)[in_source], np.append(target.words, EMPTY_WORD)[in_target]
    return _Pairings(in_source, in_target, pair_keys(*words))


def count_links(source: Sentences, target: Sentences, links: Links, clusters: Array) -> Array:
    """LINK_COUNT records, given each sentence pair's cluster."""
    pairings = _pairings(source, target, links)
    cluster = np.where(
        pairings.source >= 0,
        np.repeat(clusters, source.lengths())[pairings.source],
        np.repeat(clusters, target.lengths())[pairings.target],
    )
    counted = group(pairings.keys, cluster)
    rows = counted.first_row
    return records(LINK_COUNT, key=pairings.keys[rows], count=counted.sizes(), cluster=cluster[rows])


def lexical_weights(source: Sentences, target: Sentences, links: Links, lexicon: Lexicon) -> list[Array]:
    """For each token of each side: the log of its mean probability given the words that it is linked to.

    A phrase pair holds all its words' links, so its lexical weight is the sum of these over its tokens.
    """
    pairings = _pairings(source, target, links)
    pairs = group(pairings.keys)
    keys = pairings.keys[pairs.first_row]
    counts = lexicon.counts[np.searchsorted(lexicon.keys, keys)]
    source_words, target_words = words_of(keys)
    weights = []
    for positions, given in (
        (pairings.source, lexicon.target_totals[target_words]),
        (pairings.target, lexicon.source_totals[source_words]),
    ):
        sums = np.bincount(positions + 1, (counts / given)[pairs.of_row])
        weights.append(np.log(sums[1:] / np.bincount(positions + 1)[1:]))
    return weights

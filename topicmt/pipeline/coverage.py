"""How many of some sentences' n-grams a large text has."""

from collections.abc import Callable, Sequence

import numpy as np

from topicmt.corpus.sentences import FIRST_WORD, Sentences
from topicmt.lm.counting import keys_of, windows_of
from topicmt.native.grouping import group, occurrences
from topicmt.native.jit import Array
from topicmt.pipeline.spark import Spark

LONGEST = 8


def _ngram_keys(text: Sentences) -> list[Array]:
    """For each order, those of the n-grams within sentences."""
    windows = windows_of(text, LONGEST)
    return [
        keys_of(windows, np.flatnonzero(windows[:, [0, order - 1]].min(axis=1) >= FIRST_WORD), 0, order)
        for order in range(1, LONGEST + 1)
    ]


def _count(text: Callable[[int], Sentences], wanted: Sentences, shard: int) -> tuple[Array, ...]:
    return tuple(map(occurrences, _ngram_keys(wanted), _ngram_keys(text(shard))))


def coverage(
    spark: Spark, text: Callable[[int], Sentences], shards: Sequence[int], wanted: Sentences
) -> Array:
    """For each order, the share of the wanted types that the shards have, and of the tokens."""
    shares = np.full((LONGEST, 2), np.nan)
    for row, keys, counts in zip(
        shares, _ngram_keys(wanted), spark.sum(_count, shards, text, wanted), strict=True
    ):
        if len(keys):
            row[:] = np.mean(counts[group(keys).first_row] > 0), np.mean(counts > 0)
    return shares

"""The sparse features of n-best lists, as a product: translations by rules, and rules by features."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topicmt.corpus.sentences import Sentences, concatenated
from topicmt.native.grouping import group, offsets_of
from topicmt.native.jit import Array

_FEWEST_LISTS = 2  # a feature of one sentence can only learn that sentence


class SparseList(NamedTuple):
    rules: Sentences  # each translation's, as rows of `keys`
    keys: Sentences

    def merged(self, other: "SparseList", rows: Array) -> "SparseList":
        """These rows of both lists' translations."""
        later = other.rules._replace(words=other.rules.words + len(self.keys.offsets) - 1)
        rules = concatenated([self.rules, later]).select(rows)
        used, renumbered = np.unique(rules.words, return_inverse=True)
        return SparseList(
            rules._replace(words=renumbered), concatenated([self.keys, other.keys]).select(used)
        )


def commonest_keys(lists: Sequence[SparseList], most: int) -> Array:
    keys = np.concatenate([each.keys.words[group(each.keys.words).first_row] for each in lists])
    same = group(keys)
    sizes = same.sizes()
    order = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes >= _FEWEST_LISTS))]
    return keys[same.first_row[order]]


def _counting_matrix(items: Sentences, columns: int) -> csr_array:
    """A row for each list of items. Those beyond the columns are left out."""
    kept = items.words < columns
    parts = (
        np.ones(kept.sum(), np.float32),
        items.words[kept].astype(np.int32),
        offsets_of(kept)[items.offsets],
    )
    return csr_array(parts, shape=(len(items.offsets) - 1, columns))


class SparseLists:
    def __init__(self, lists: Sequence[SparseList], keys: Array, normalised: bool) -> None:
        """Of the features with these distinct keys."""
        firsts = offsets_of([len(each.keys.offsets) - 1 for each in lists])
        uses = [
            each.rules._replace(words=each.rules.words + first)
            for each, first in zip(lists, firsts, strict=False)
        ]
        of_rules = concatenated([each.keys for each in lists])
        numbers = group(np.concatenate([keys, of_rules.words])).of_row[len(keys) :]
        self._rules = _counting_matrix(concatenated(uses), firsts[-1])
        self._features = _counting_matrix(of_rules._replace(words=numbers), len(keys))
        self.scales = np.ones(len(keys))
        if normalised and len(keys):
            spreads = self._spreads(offsets_of([len(each.rules.offsets) - 1 for each in lists]))
            self.scales = np.sqrt(np.square(spreads).mean()) / np.maximum(
                spreads, spreads.max() * 1e-3 + 1e-9
            )

    def _spreads(self, offsets: Array) -> Array:
        squares = np.zeros(self._features.shape[1])
        for first, end in pairwise(offsets):
            values = self._rules[first:end] @ self._features
            squares += values.power(2).sum(axis=0) - np.square(values.sum(axis=0)) / (end - first)
        return np.sqrt(squares.clip(0) / offsets[-1])

    def scores(self, weights: Array) -> Array:
        return self._rules @ (self._features @ weights.astype(np.float32))

    def gradient(self, pulls: Array) -> Array:
        """By the weights, of something whose gradient by the translations' scores is `pulls`."""
        return (pulls @ self._rules) @ self._features

"""Sparse features of a rule (Huang et al., section 2). A key packs a feature's kind and up to two numbers.

Their weighted sum is one dense feature, whose own weight is 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from topicmt.align.lexicon import EMPTY_WORD, Lexicon
from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.features.glosses import LONGEST_REST
from topicmt.features.network import Classes
from topicmt.features.options import Options, is_swapped, position_of, source_length, target_side
from topicmt.features.rule_scores import SEEN_ONCE
from topicmt.native.grouping import map_of, value_for
from topicmt.native.intrinsics import bit_count, bit_length, trailing_zeros
from topicmt.native.jit import Array, Key, inline, int64, kernel
from topicmt.rules.table import is_gap, linked_targets, links_of
from topicmt.rules.trees import LABEL_COUNT, LABELS
from topicmt.topics.cluster_counts import first_at_least

# Each kind's name, and what its numbers are: words or classes of a side, labels, or plain numbers.
_KINDS = {
    "word": ("target",),
    "words": ("target", "target"),
    "link": ("source", "target"),
    "classes": ("source class", "target class"),
    "once": ("number",),
    "two_links": ("source",),
    "link_count": ("number",),
    "swap": ("source",),
    "filled": ("label", "label"),
}
_WORD, _WORDS, _LINK, _CLASSES, _ONCE, _TWO_LINKS, _LINK_COUNT, _SWAP, _FILLED = range(len(_KINDS))
_NUMBER_BITS, _MOST_OF_A_RULE = 28, 200 + 5 * LONGEST_REST


class Sparse(NamedTuple):
    source: Array  # the sentence's words
    source_classes: Array
    target_classes: Array
    lexicon: Lexicon


class SparseWeights(NamedTuple):
    slots: Array  # from a key to its place in `values`
    values: Array  # the first is 0, for features without a weight


@inline
def _key(kind: int, first: int, second: int) -> Key:
    return np.uint64((kind << _NUMBER_BITS | int64(second)) << _NUMBER_BITS | int64(first))


@inline
def _add_link(sparse: Sparse, source: int, target: int, keys: Array, count: int) -> int:
    lexicon = sparse.lexicon
    entry = first_at_least(lexicon.keys, source << 32 | target, 0, len(lexicon.keys) - 1)
    keys[count] = _key(_LINK, source, target)
    keys[count + 1] = _key(_CLASSES, sparse.source_classes[source], sparse.target_classes[target])
    keys[count + 2] = _key(_LINK_COUNT, bit_length(int64(lexicon.counts[entry])), 0)
    return count + 3


@inline
def _list(sparse: Sparse, options: Options, row: int, keys: Array) -> int:
    """Write a rule's keys, and return how many. An unlinked word is paired with the empty word."""
    option, count = options.records[row], 0
    if option.rule < 0:
        return 0
    words, linked = target_side(options.words, option), linked_targets(option.shape)
    for at in range(len(words)):
        if is_gap(words[at]):
            continue
        keys[count], count = _key(_WORD, words[at], 0), count + 1
        if at and not is_gap(words[at - 1]):
            keys[count], count = _key(_WORDS, words[at - 1], words[at]), count + 1
        if linked >> at & 1 == 0:
            count = _add_link(sparse, EMPTY_WORD, int64(words[at]), keys, count)
    for at in range(source_length(option)):
        links, source = links_of(option.shape, at), int64(sparse.source[position_of(option, at)])
        if links == 0:
            count = _add_link(sparse, source, EMPTY_WORD, keys, count)
        if is_swapped(words):
            keys[count], count = _key(_SWAP, source, 0), count + 1
        if bit_count(links) == 2:
            keys[count], count = _key(_TWO_LINKS, source, 0), count + 1
        while links:
            count = _add_link(sparse, source, int64(words[trailing_zeros(links)]), keys, count)
            links &= links - 1
    if options.features[row, SEEN_ONCE]:
        keys[count], count = _key(_ONCE, source_length(option), 0), count + 1
    return count


@kernel
def _list_all(sparse: Sparse, options: Options, rows: Array, out: Sentences) -> None:
    for at in range(len(rows)):
        out.offsets[at + 1] = out.offsets[at] + _list(sparse, options, rows[at], out.words[out.offsets[at] :])


def keys_of(sparse: Sparse, options: Options, rows: Array) -> Sentences:
    """The keys of each of these options."""
    out = Sentences(np.empty(len(rows) * _MOST_OF_A_RULE, np.uint64), np.zeros(len(rows) + 1, np.int64))
    _list_all(sparse, options, rows, out)
    return Sentences(out.words[: out.offsets[-1]].copy(), out.offsets)


@kernel
def _sum_weights(weights: SparseWeights, keys: Sentences, sums: Array) -> None:
    for row in range(len(sums)):
        for at in range(keys.offsets[row], keys.offsets[row + 1]):
            sums[row] += weights.values[value_for(weights.slots, keys.words[at])]


def add_sparse(sparse: Sparse, weights: SparseWeights, column: int, options: Options, rows: Array) -> None:
    options.features[rows, column] = weights_of(weights, keys_of(sparse, options, rows))


def filling_keys() -> Sentences:
    """The key of each filling: the label that a gap expects, times LABEL_COUNT, plus the one that it gets."""
    expected, given = np.divmod(np.arange(LABEL_COUNT**2, dtype=np.uint64), LABEL_COUNT)
    return Sentences((_FILLED << _NUMBER_BITS | given) << _NUMBER_BITS | expected, np.arange(len(given) + 1))


def weights_of(weights: SparseWeights, keys: Sentences) -> Array:
    sums = np.zeros(len(keys.offsets) - 1, np.float32)
    _sum_weights(weights, keys, sums)
    return sums


def is_sparse(name: str) -> bool:
    kind, *parts = name.split(" ")
    return kind in _KINDS and len(parts) == len(_KINDS[kind])


class SparseNames:
    """Weights are stored by names such as `link 寺 temple`, which hold for another model's word ids too."""

    def __init__(self, vocabularies: dict[str, Vocabulary], classes: dict[str, Classes]) -> None:
        self._spell: dict[str, Callable[[int], str]] = {"number": str, "label": list(LABELS).__getitem__}
        self._read: dict[str, Callable[[str], int | None]] = {
            "number": lambda text: int(text) if text.isdecimal() and len(text) < 9 else None,
            "label": {label: number for number, label in enumerate(LABELS)}.get,
        }
        for side in vocabularies:
            self._add_side(side, vocabularies[side], classes[side])

    def _add_side(self, side: str, vocabulary: Vocabulary, classes: Classes) -> None:
        def word_of(text: str) -> int | None:
            return vocabulary.id_of(text) or (None if text else UNKNOWN)

        self._spell[side], self._read[side] = vocabulary.word, word_of
        self._spell[f"{side} class"] = lambda number: vocabulary.word(classes.commonest[number])
        self._read[f"{side} class"] = lambda text: (word := word_of(text)) and int(classes.of_word[word])

    def named(self, keys: Array, values: Array) -> dict[str, float]:
        kinds, mask, named = list(_KINDS.items()), (1 << _NUMBER_BITS) - 1, {}
        for key, value in zip(keys.tolist(), values.tolist(), strict=True):
            kind, parts = kinds[key >> 2 * _NUMBER_BITS]
            texts = (self._spell[part](key >> at * _NUMBER_BITS & mask) for at, part in enumerate(parts))
            named[" ".join([kind, *texts])] = value
        return named

    def keyed(self, weights: dict[str, float]) -> tuple[Array, Array]:
        """The keys and values of the sparse weights whose words this model has."""
        kinds, keyed = {kind: number for number, kind in enumerate(_KINDS)}, {}
        for name, value in weights.items():
            kind, *texts = name.split(" ")
            numbers = [
                self._read[part](text) for part, text in zip(_KINDS.get(kind, ()), texts, strict=False)
            ]
            if texts and None not in numbers:
                packed = sum((number or 0) << at * _NUMBER_BITS for at, number in enumerate(numbers))
                keyed[kinds[kind] << 2 * _NUMBER_BITS | packed] = value
        return np.array(list(keyed), np.uint64), np.array(list(keyed.values()))


def sparse_weights(keys: Array, values: Array) -> SparseWeights:
    return SparseWeights(map_of(keys, 2 * len(keys)), np.r_[0, values].astype(np.float32))

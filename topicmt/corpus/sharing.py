"""Token sharing in a corpus: finding the tokens that both sides have, and putting common tokens for them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.common_tokens import TARGET_WORD, CommonTokens
from topicmt.corpus.encoding import LocalText, arrow_words, ids_in, merge_vocabularies
from topicmt.corpus.sentences import FIRST_WORD, UNKNOWN, Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.grouping import group, offsets_of, records
from topicmt.native.jit import Array
from topicmt.store.arrays import load_arrays, save_arrays
from topicmt.text.boundaries import bracket_code
from topicmt.text.numerals import is_spelt_number
from topicmt.text.sharing import A_NUMBER, COMMON_TOKENS, kind_of, shared_form, value_of

# A word stays itself if translators change it this often. Numbers go missing by chance, so they need more.
_CHANGED_SHARE, _CHANGED_NUMBERS = 0.2, 20
_FREQUENT = 200  # a word seen this often has rules enough of its own


class Twins(NamedTuple):
    """The tokens of a piece that its other side has too, by their positions in the piece."""

    source: Array
    target: Array
    with_twin: Vocabulary  # counts the source words that have one
    without_twin: Vocabulary

    def save(self, folder: Path) -> None:
        save_arrays(folder / "positions", source=self.source, target=self.target)
        self.with_twin.save(folder / "with")
        self.without_twin.save(folder / "without")

    @classmethod
    def load(cls, folder: Path) -> "Twins":
        source, target = load_arrays(folder / "positions", ("source", "target"))
        return cls(source, target, Vocabulary.load(folder / "with"), Vocabulary.load(folder / "without"))


NO_TWINS = Twins(np.empty(0, np.int64), np.empty(0, np.int64), Vocabulary.of([]), Vocabulary.of([]))


def find_twins(source: LocalText, target: LocalText) -> Twins:
    """A token that both sides of a pair have equally often is paired in order."""
    words = source.vocabulary.words()
    forms = [list(map(shared_form, each)) for each in (words, target.vocabulary.words())]
    in_both = [form for form in set(forms[0]).intersection(forms[1]) if form and kind_of(form)]
    numbers = {form: number for number, form in enumerate(sorted(in_both), 1)}
    positions, keys = [], []
    for text, of_side in zip((source.sentences, target.sentences), forms, strict=True):
        of_token = np.array([numbers.get(form, 0) for form in of_side])[text.words]
        found = np.flatnonzero(of_token)
        found_keys = text.sentence_of_word()[found] << 32 | of_token[found]
        order = np.argsort(found_keys, kind="stable")
        positions.append(found[order])
        keys.append(found_keys[order])
    groups, sizes = group(np.concatenate(keys)), [len(each) for each in keys]
    is_even = (groups.sums(np.repeat([1, -1], sizes)) == 0)[groups.of_row]
    in_source, in_target = positions[0][is_even[: sizes[0]]], positions[1][is_even[sizes[0] :]]
    paired = np.bincount(source.sentences.words[in_source], minlength=len(words))
    counts = paired, np.bincount(source.sentences.words, minlength=len(words)) - paired
    tallies = (
        Vocabulary.of([words[word] for word in np.flatnonzero(each)], each[each > 0]) for each in counts
    )
    return Twins(in_source, in_target, *tallies)


def common_vocabulary(side: Vocabulary) -> Vocabulary:
    """The common tokens. Their counts only rank them, so each has that of the fixed words of its kind."""
    counts: Counter[str | None] = Counter()
    for word, count in zip(side.words(), side.counts.tolist(), strict=True):
        if value_of(word):
            counts[kind_of(word)] += count
    tokens = sorted(COMMON_TOKENS)
    return Vocabulary.of(tokens, np.array([max(counts[token], counts[A_NUMBER] // 4) for token in tokens]))


def _counts_in(vocabulary: Vocabulary, parts: list[Path]) -> Array:
    merged = merge_vocabularies(map(Vocabulary.load, parts))
    return np.bincount(ids_in(vocabulary, arrow_words(merged)), merged.counts[FIRST_WORD:], len(vocabulary))


def _common_token(word: str, kept: float, changed: float) -> str | None:
    is_changed = changed > _CHANGED_SHARE * (kept + changed)
    if is_changed and word.isalpha():
        return None
    kind = kind_of(word)
    if kind == A_NUMBER:
        return None if is_changed and changed >= _CHANGED_NUMBERS and word.isdecimal() else kind
    return None if is_changed or not kept or (kept >= _FREQUENT and not value_of(word)) else kind


def choose_common_tokens(source: Vocabulary, target: Vocabulary, twins: Sequence[Path]) -> CommonTokens:
    """`twins` are where each piece's are saved. Without any, no word is shared."""
    tokens: list[str | None] = [None] * len(source)
    if twins:
        kept = _counts_in(source, [each / "with" for each in twins])
        changed = _counts_in(source, [each / "without" for each in twins])
        tokens = list(map(_common_token, source.words(), kept.tolist(), changed.tolist()))
    in_source, in_target = (
        np.array([vocabulary.id_of(token) if token else UNKNOWN for token in tokens], np.int32)
        for vocabulary in (source, target)
    )
    words = target.words()
    values = np.array(list(map(value_of, words)), np.uint64)
    brackets = np.array(list(map(bracket_code, words)))
    is_marked = [
        not word or value_of(word) or bracket_code(word) or is_spelt_number(word) for word in source.words()
    ]
    is_plain = (in_source == UNKNOWN) & ~np.array(is_marked, bool)
    return CommonTokens(in_source, in_target, is_plain, records(TARGET_WORD, value=values, bracket=brackets))


def share(source: Sentences, target: Sentences, twins: Twins, common: CommonTokens) -> dict[str, Sentences]:
    """The corpus's columns: both sides with their common tokens, and where in each sentence those stand."""
    words = source.words[twins.source]
    is_shared, columns = common.in_source[words] != UNKNOWN, {}
    for side, text, positions, tokens in (
        ("source", source, twins.source[is_shared], common.in_source),
        ("target", target, twins.target[is_shared], common.in_target),
    ):
        columns[side] = Sentences(text.words.copy(), text.offsets)
        columns[side].words[positions] = tokens[words[is_shared]]
        rows = np.searchsorted(text.offsets, positions, "right") - 1
        offsets = offsets_of(np.bincount(rows, minlength=len(text.offsets) - 1))
        columns[f"shared_{side}"] = Sentences((positions - text.offsets[rows]).astype(np.int16), offsets)
    return columns

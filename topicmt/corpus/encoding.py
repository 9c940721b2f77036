"""Tokenised text to word ids: first by a vocabulary of its own, then by the corpus's."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicmt.corpus.sentences import FIRST_WORD, Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.store.arrays import load_arrays, save_arrays
from topicmt.text.casing import is_word, true_case
from topicmt.text.tokenising import token_of

_MERGE_AT_WORDS = 5_000_000


class LocalText(NamedTuple):
    """Text whose ids count only within it, so that it stays valid when the corpus grows."""

    sentences: Sentences
    spaced: Array  # for each token: whether a space stood before it
    first_words: Array  # the positions of the tokens that may owe their capital to their place
    vocabulary: Vocabulary

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / "vocabulary")
        save_arrays(folder / "text", **self.sentences._asdict(), spaced=self.spaced, first=self.first_words)

    @classmethod
    def load(cls, folder: Path) -> "LocalText":
        words, offsets, spaced, first = load_arrays(folder / "text", (*Sentences._fields, "spaced", "first"))
        return cls(Sentences(words, offsets), spaced, first, Vocabulary.load(folder / "vocabulary"))


def ranked(words: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct words in a vocabulary's order, and the id of each of `words` in that vocabulary."""
    distinct = sorted(set(words))
    ids = {word: word_id for word_id, word in enumerate(distinct, FIRST_WORD)}
    return distinct, np.array([ids[word] for word in words], np.int32)


def split_column(lines: pa.Array) -> pa.Array:
    """The tokens of text that is already tokenised, without a Python object for each."""
    lists = pc.ascii_split_whitespace(lines)
    filled = pc.binary_length(lists.values).to_numpy() > 0
    return pa.LargeListArray.from_arrays(
        offsets_of(filled)[lists.offsets.to_numpy()], lists.values.filter(filled)
    )


def encode_locally(sentences: list[list[str]] | pa.Array) -> LocalText:
    lists = (
        pa.array(sentences, pa.large_list(pa.large_string())) if isinstance(sentences, list) else sentences
    )
    pieces = lists.values.dictionary_encode()
    spellings, piece_ids = pieces.dictionary.to_pylist(), pieces.indices.to_numpy()
    words, word_of_piece = ranked([token_of(piece) for piece in spellings])
    text = Sentences(word_of_piece[piece_ids], np.array(lists.offsets))
    spaced = np.array([piece.startswith(" ") for piece in spellings], bool)[piece_ids]
    spaced[text.offsets[:-1][text.lengths() > 0]] = True

    word_positions = np.flatnonzero(np.array([is_word(piece) for piece in spellings], bool)[piece_ids])
    first_words = word_positions[np.diff(text.sentence_of_word()[word_positions], prepend=-1) > 0]
    counts = np.bincount(np.delete(text.words, first_words), minlength=FIRST_WORD + len(words))
    return LocalText(text, spaced, first_words, Vocabulary.of(words, counts[FIRST_WORD:]))


def merge_vocabularies(parts: Iterable[Vocabulary]) -> Vocabulary:
    def summed(tables: list[pa.Table]) -> pa.Table:
        sums = pa.concat_tables(tables).group_by("word", use_threads=False).aggregate([("count", "sum")])
        return pa.table({"word": sums["word"], "count": sums["count_sum"]})

    tables: list[pa.Table] = []
    for part in parts:
        tables.append(pa.table({"word": arrow_words(part), "count": part.counts[FIRST_WORD:]}))
        if sum(map(len, tables[1:])) > _MERGE_AT_WORDS:
            tables = [summed(tables)]
    merged = summed(tables).sort_by("word")
    return Vocabulary.of(merged["word"].to_pylist(), merged["count"].to_numpy())


def arrow_words(vocabulary: Vocabulary) -> pa.Array:
    buffers = pa.py_buffer(vocabulary.offsets), pa.py_buffer(vocabulary.text)
    return pa.LargeStringArray.from_buffers(len(vocabulary), *buffers)[FIRST_WORD:]


def ids_in(vocabulary: Vocabulary, words: pa.Array | list[str]) -> Array:
    """The id of each word, or UNKNOWN. Much faster than `id_of` for many words."""
    words = pa.array(words, pa.large_string()) if isinstance(words, list) else words
    positions = pc.index_in(words, arrow_words(vocabulary))
    return positions.fill_null(-FIRST_WORD).to_numpy() + FIRST_WORD


def true_case_ids(vocabulary: Vocabulary) -> Array:
    """For each id, the id that it takes as a sentence's first word."""
    words = vocabulary.words()
    ids = {word: word_id for word_id, word in enumerate(words)}
    counts = dict(zip(words, vocabulary.counts.tolist(), strict=True))
    return np.array([ids[true_case(word, lambda form: counts.get(form, 0))] for word in words], np.int32)


def encode_globally(text: LocalText, vocabulary: Vocabulary, true_cases: Array | None = None) -> Sentences:
    new_ids = np.r_[np.arange(FIRST_WORD), ids_in(vocabulary, arrow_words(text.vocabulary))]
    sentences = text.sentences.mapped(new_ids)
    if true_cases is not None:
        sentences.words[text.first_words] = true_cases[sentences.words[text.first_words]]
    return sentences

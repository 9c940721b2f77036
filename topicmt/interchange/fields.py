"""Large text tables, read a block at a time as Arrow columns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicmt.corpus.lines import opened
from topicmt.corpus.sentences import FIRST_WORD, Sentences
from topicmt.errors import InputError
from topicmt.native.jit import Array

_BLOCK_BYTES = 1 << 25


class Block:
    """Lines that are not blank, with their numbers."""

    def __init__(self, path: Path, lines: pa.Array, numbers: Array) -> None:
        self.path, self.lines, self.numbers = path, lines, numbers

    def __getitem__(self, rows: slice) -> "Block":
        return Block(self.path, self.lines[rows], self.numbers[rows])

    def require(self, holds: Array, otherwise: str) -> None:
        if not holds.all():
            raise InputError(f"{self.path}, line {self.numbers[np.argmin(holds)]}: {otherwise}.")

    def floats(self, texts: pa.Array, per_line: int = 1) -> Array:
        try:
            values = texts.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            is_number = pc.match_substring_regex(texts, r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)$")
            values = np.where(is_number.to_numpy(zero_copy_only=False), 0, np.nan)
        self.require(
            ~np.isnan(values).reshape(len(self.numbers), per_line).any(axis=1), "a score is not a number"
        )
        return values.reshape(len(self.numbers), per_line)


def read_blocks(path: Path) -> Iterator[Block]:
    first = 1
    with opened(path) as file:
        while data := file.read(_BLOCK_BYTES) + file.readline():
            try:
                text = pa.array(
                    [data.removesuffix(b"\n").decode("utf-8-sig" if first == 1 else "utf-8")],
                    pa.large_string(),
                )
            except UnicodeDecodeError as error:
                line = first + data.count(b"\n", 0, error.start)
                raise InputError(
                    f"{path}, line {line}: not UTF-8 text. Binary tables cannot be imported."
                ) from error
            lines = pc.ascii_trim_whitespace(pc.split_pattern(text, "\n").values)
            filled = np.flatnonzero(pc.binary_length(lines).to_numpy())
            if len(filled):
                yield Block(path, lines.take(filled), first + filled)
            first += len(lines)


def words_of(texts: pa.Array) -> pa.Array:
    """A list of words for each text. An empty text gives one empty word."""
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))


def lengths_of(lists: pa.Array) -> Array:
    return pc.list_value_length(lists).to_numpy()


class WordNumbers:
    """Numbers words as they are met, until all are known and a vocabulary can be made."""

    def __init__(self, reserved: dict[int, str] | None = None) -> None:
        self._numbers: dict[str, int] = {}
        self._reserved = {word: number for number, word in (reserved or {}).items()}

    def words(self) -> list[str]:
        return list(self._numbers)

    def _number(self, word: str) -> int:
        return self._numbers.setdefault(word, FIRST_WORD + len(self._numbers))

    def of_words(self, words: pa.Array, reserving: bool = False) -> Array:
        encoded, reserved = words.dictionary_encode(), self._reserved if reserving else {}
        numbers = [
            reserved[word] if word in reserved else self._number(word)
            for word in encoded.dictionary.to_pylist()
        ]
        return np.array(numbers, np.int32)[encoded.indices.to_numpy()]

    def of_phrases(self, texts: pa.Array) -> Sentences:
        lists = words_of(texts)
        return Sentences(self.of_words(lists.flatten()), lists.offsets.to_numpy().astype(np.int64))

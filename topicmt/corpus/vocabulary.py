"""Words and their ids. Ids follow the words' byte order, so a lookup needs no table built on loading."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from topicmt.corpus.sentences import FIRST_WORD, UNKNOWN
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.store.arrays import load_arrays, save_arrays

_REMEMBERED_WORDS = 1 << 17


class Vocabulary:
    def __init__(self, text: Array, offsets: Array, counts: Array) -> None:
        self.text, self.offsets = text.data, offsets.data
        self.counts = counts  # by id: how often the word stands anywhere but first in a sentence
        self.id_of = lru_cache(_REMEMBERED_WORDS)(self._search)

    @classmethod
    def of(cls, sorted_words: Sequence[str], counts: Array | None = None) -> "Vocabulary":
        encoded = [b""] * FIRST_WORD + [word.encode() for word in sorted_words]
        all_counts = np.zeros(len(encoded), np.int64)
        all_counts[FIRST_WORD:] = 0 if counts is None else counts
        return cls(
            np.frombuffer(b"".join(encoded), np.uint8), offsets_of(list(map(len, encoded))), all_counts
        )

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls(*load_arrays(folder, ("text", "offsets", "counts")))

    def save(self, folder: Path) -> None:
        save_arrays(folder, text=np.asarray(self.text), offsets=np.asarray(self.offsets), counts=self.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def _bytes(self, word_id: int) -> bytes:
        return self.text[self.offsets[word_id] : self.offsets[word_id + 1]].tobytes()

    def _search(self, word: str) -> int:
        wanted = word.encode(errors="surrogatepass")
        found = bisect_left(range(len(self)), wanted, FIRST_WORD, key=self._bytes)
        return found if found < len(self) and self._bytes(found) == wanted else UNKNOWN

    def word(self, word_id: int) -> str:
        return self._bytes(word_id).decode()

    def words(self) -> list[str]:
        """Every word, by id. The reserved ids have empty strings."""
        text = self.text.tobytes()
        return [text[start:end].decode() for start, end in pairwise(self.offsets.tolist())]

    def count_of(self, word: str) -> int:
        return int(self.counts[self.id_of(word)])

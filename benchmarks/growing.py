"""A corpus several times as large, whose vocabulary and phrases grow too.

The first copy is the corpus. In each further copy, on both sides, a random 40% of the words outside the
commonest 200 are replaced by made-up words of that copy's own, and the documents get new ids.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from topicmt.text.tokenising import tokeniser

_COMMON_WORDS, _RENAMED_SHARE, _LETTERS = 200, 0.4, 7


def _copies(texts: list[str], language: str, count: int) -> list[pa.Array]:
    pieces = pa.array(list(map(tokeniser(language), texts)), pa.list_(pa.string()))
    coded = pieces.values.dictionary_encode()
    words = pc.ascii_ltrim_whitespace(coded.dictionary).dictionary_encode()
    word_of_piece = words.indices.to_numpy()
    uses = np.bincount(word_of_piece, np.bincount(coded.indices))
    is_rare = (uses < np.sort(uses)[-_COMMON_WORDS:][0]) & np.array(pc.utf8_is_alpha(words.dictionary))
    chance, copies = np.random.default_rng(list(language.encode())), [pa.array(texts)]
    for _ in range(1, count):
        letters = chance.integers(ord("a"), ord("z") + 1, (len(uses), _LETTERS + 1), np.uint8)
        letters[:, 0] = ord(" ")
        made_up = pa.array(letters.view(f"S{_LETTERS + 1}").ravel().astype(str)).take(word_of_piece)
        renamed = (is_rare & (chance.random(len(uses)) < _RENAMED_SHARE))[word_of_piece]
        spellings = pc.if_else(renamed, made_up, coded.dictionary).take(coded.indices)
        copies.append(pc.binary_join(pa.ListArray.from_arrays(pieces.offsets, spellings), ""))
    return copies


def grow(corpus: Path, languages: tuple[str, str], count: int, out: Path) -> None:
    table = pq.read_table(corpus)
    sides = [_copies(table[language].to_pylist(), language, count) for language in languages]
    out.mkdir(parents=True)
    for number, texts in enumerate(zip(*sides, strict=True)):
        ids = [f"{number}-{name}" for name in table["doc_id"].to_pylist()]
        pq.write_table(
            pa.table({"doc_id": ids, **dict(zip(languages, texts, strict=True))}), out / f"{number}.parquet"
        )

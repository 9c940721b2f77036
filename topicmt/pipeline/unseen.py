"""Recognising the text of dev and test sets among other text in the target language."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from topicmt.corpus.formats.rows import Row
from topicmt.fingerprint import text_key
from topicmt.text.boundaries import sentence_ends
from topicmt.text.tokenising import MAX_LINE_CHARACTERS, Tokeniser

_CLAUSE_END, _SHORTEST_CLAUSE = re.compile(r"[.;:!?。；：！？]"), 24  # in bytes


class Unseen(NamedTuple):
    """What dev and test sets keep out of the monolingual text and the retrieval collection."""

    documents: list[int]
    sentences: list[int]


def sentences_in(split: Tokeniser, text: str) -> Iterator[list[str]]:
    for start in range(0, len(text), MAX_LINE_CHARACTERS):
        pieces = split(text[start : start + MAX_LINE_CHARACTERS])
        bounds = pairwise([0, *sentence_ends(pieces, lambda _: False)])
        yield from (pieces[first:end] for first, end in bounds if first < end)


def sentence_keys(pieces: list[str]) -> set[int]:
    """Of a sentence and of its longer clauses, since a paragraph may not be split where a dev set's is."""
    text = "".join(pieces)
    clauses = (each.strip() for each in _CLAUSE_END.split(text))
    return {
        text_key(each)
        for each in (text.strip(), *(each for each in clauses if len(each.encode()) >= _SHORTEST_CLAUSE))
    }


def unseen_in(rows: list[Row], split: Tokeniser) -> Unseen:
    sentences = {
        key for row in rows for each in sentences_in(split, row.target) for key in sentence_keys(each)
    }
    return Unseen(sorted({text_key(row.doc_id) for row in rows if row.doc_id}), sorted(sentences))

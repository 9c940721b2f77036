"""Dependency parses in CoNLL-U, and fitting one to other tokens of the same text."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

from topicmt.corpus.lines import check_line_ends, format_suffix, read_lines
from topicmt.corpus.monolingual import checked_file
from topicmt.errors import InputError
from topicmt.store.locations import files_in, resolved
from topicmt.text.normalising import normalise

_FIELDS = 10
_ID, _FORM, _UPOS, _HEAD = 0, 1, 3, 6


class Parse(NamedTuple):
    forms: list[str]
    tags: list[str]
    heads: list[int]  # positions from 0; -1 for a root


def find_parses(location: str) -> list[Path]:
    path = resolved(location)
    if not path.is_dir():
        return [checked_file(path)]
    if not (files := [file for file in files_in(path) if format_suffix(file) == ".conllu"]):
        raise InputError(f"{location} has no .conllu file.")
    return files


def letters_of(token: str) -> str:
    """What tokenising leaves as it is."""
    return "".join(normalise(token).split()).casefold()


def _depths(heads: Sequence[int]) -> list[int]:
    """Raises ValueError unless the heads make a forest."""
    depths = []
    for head in heads:
        depth = 0
        while head != -1:
            if not 0 <= head < len(heads) or depth == len(heads):
                raise ValueError("its heads make no tree")
            head, depth = heads[head], depth + 1
        depths.append(depth)
    return depths


def _parse_of(rows: list[list[str]]) -> Parse:
    """A token such as `du` gives its form to the first of its words, and none to the rest."""
    forms: dict[int, str] = {}
    for row in rows:
        if "-" in row[_ID]:
            if not re.fullmatch(r"\d+-\d+", row[_ID]):
                raise ValueError("an ID is neither a number nor a range")
            first, last = map(int, row[_ID].split("-"))
            forms |= dict.fromkeys(range(first, min(last, len(rows)) + 1), "") | {first: row[_FORM]}
    words = [row for row in rows if row[_ID].isdecimal()]
    if [int(row[_ID]) for row in words] != list(range(1, len(words) + 1)):
        raise ValueError("its words are not numbered from 1. A blank line must end each sentence")
    if not all(row[_HEAD].isdecimal() for row in words):
        raise ValueError("a word has no HEAD")
    heads = [int(row[_HEAD]) - 1 for row in words]
    _depths(heads)
    return Parse(
        [forms.get(at, row[_FORM]) for at, row in enumerate(words, 1)], [row[_UPOS] for row in words], heads
    )


def read_parses(path: Path, encoding: str | None) -> Iterator[Parse]:
    rows: list[list[str]] = []
    for number, line in enumerate(chain(read_lines(path, encoding), [""]), 1):
        if number == 1:
            check_line_ends([line], path)
        if line.strip() and not line.startswith("#"):
            rows.append(line.split("\t"))
            if len(rows[-1]) < _FIELDS:
                raise InputError(f"{path}, line {number}: CoNLL-U has {_FIELDS} fields, with tabs between.")
        elif rows and not line.strip():
            try:
                yield _parse_of(rows)
            except ValueError as error:
                raise InputError(f"{path}, the sentence that ends at line {number - 1}: {error}.") from None
            rows = []


def fitted(
    lengths: Sequence[int], heads: Sequence[int], own_lengths: Sequence[int]
) -> tuple[list[int], list[int]]:
    """For each of our tokens, its head and the parsed word that stands for it. Lengths are in letters.

    That word is the highest that it overlaps. The tokens of one word depend on the last of them.
    """
    ends, own_ends, depths = list(accumulate(lengths)), list(accumulate(own_lengths)), _depths(heads)
    words = []
    for end, length in zip(own_ends, own_lengths, strict=True):
        first = min(bisect_right(ends, end - length), len(ends) - 1)
        words.append(min(range(first, max(bisect_right(ends, end - 1), first) + 1), key=depths.__getitem__))
    last_token = {word: token for token, word in enumerate(words)}
    own_heads = []
    for token, word in enumerate(words):
        head = word if last_token[word] != token else heads[word]
        while head != -1 and head not in last_token:
            head = heads[head]
        own_heads.append(last_token.get(head, -1))
    return own_heads, words

"""Tokens back to text.

A rule remembers the spacing of its target side, and a copied word that of the input. What is left to
decide is the boundary between two phrases.
"""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from topicmt.text.languages import UNSPACED
from topicmt.text.tokenising import CJK

_WIDE_PUNCTUATION = regex.compile("[\u3001-\u3004\u3008-\u301f・\uff01-\uff60]")
_CJK = regex.compile(f"[{CJK}]")
_ENDS_CLAUSE = frozenset(".,;:!?…")
_APOSTROPHES = "'’"
_JOINS_WORDS = ("-", "/")


class Token(NamedTuple):
    text: str
    space_before: bool  # as it was where the token came from
    space_after: bool
    follows_on: bool  # the token before it here was before it there too


def _opens(token: str) -> bool:
    return unicodedata.category(token[-1]) == "Ps" or token in "¿¡"


def _closes(token: str) -> bool:
    return unicodedata.category(token[0]) == "Pe" or _ENDS_CLAUSE.issuperset(token)


def _is_mark(token: str) -> bool:
    """Punctuation and symbols, as against words, placeholders and tags."""
    return len(set(token)) == 1 and unicodedata.category(token[0])[0] in "PS"


def _is_clitic(token: str) -> bool:
    return len(token) > 1 and token[0] in _APOSTROPHES


def _is_elided(token: str) -> bool:
    return len(token) > 1 and token[-1] in _APOSTROPHES


def _spaced(left: Token, right: Token, language: str) -> bool:
    if right.follows_on:
        return right.space_before
    if _is_clitic(right.text) or _is_elided(left.text):
        return False
    if language in UNSPACED:
        edges = left.text[-1] + right.text[0]
        wide_words = len(_CJK.findall(edges))
        if wide_words == 2 or _WIDE_PUNCTUATION.search(edges):
            return False
        if wide_words and not (_is_mark(left.text) or _is_mark(right.text)):
            # Whether Latin text is set off by spaces is the corpus's habit.
            return left.space_after if _CJK.match(edges) else right.space_before
    if _closes(right.text):
        return right.space_before and language == "fr"
    if _opens(left.text):
        return False
    if right.text in ("$", "#"):
        return True
    if _closes(left.text) or left.text == "%":
        return right.space_before or right.text not in "\"'”’»-/"
    return (left.space_after or not _is_mark(left.text)) and (right.space_before or not _is_mark(right.text))


def _paired_quotes(tokens: Sequence[Token]) -> list[Token]:
    """A straight quote opens or closes by its place, whichever it did in training."""
    paired = list(tokens)
    for quote in "\"'":
        places = [at for at, token in enumerate(tokens) if token.text == quote]
        for number, at in enumerate([] if len(places) % 2 else places):
            opens = number % 2 == 0
            # Inside a phrase the spacing before it is known, as in f("a") or the parents' house.
            before = tokens[at].space_before if tokens[at].follows_on else opens
            paired[at] = tokens[at]._replace(space_before=before, space_after=not opens)
    return paired


def detokenise(tokens: Sequence[Token], language: str) -> str:
    if not tokens:
        return ""
    return tokens[0].text + "".join(
        " " * _spaced(left, right, language) + right.text for left, right in pairwise(_paired_quotes(tokens))
    )


def with_usual_spacing(text: str) -> Token:
    """A token of unknown spacing, spaced as its kind usually is."""
    joins = text in _JOINS_WORDS
    return Token(text, not (joins or _closes(text) or text in "”%"), not (joins or text in "“$#"), False)

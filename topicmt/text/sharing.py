"""Tokens that pass from one language to the other, and the common token that stands for each kind.

This is Huang et al.'s token sharing (section 3.2). No raw text splits into a common token.
"""

import re
from functools import lru_cache

import regex

from topicmt.fingerprint import text_key
from topicmt.text.numerals import NUMBER, number_value
from topicmt.text.tokenising import EMAIL, OPERATORS, PLACEHOLDERS, UNNUMBERED_FORMAT, URL

COMMON_TOKENS = tuple(
    f"⟦{kind}⟧"
    for kind in ("number", "label", "identifier", "abbreviation", "expression", "placeholder", "name")
)
A_NUMBER, A_LABEL, AN_IDENTIFIER, AN_ABBREVIATION, AN_EXPRESSION, A_PLACEHOLDER, A_NAME = COMMON_TOKENS
STAND_IN = "\ufffc"  # for a tag, while the text around it is tokenised

_KINDS = {
    A_PLACEHOLDER: "|".join((*PLACEHOLDERS, STAND_IN)),
    A_LABEL: r"\d{1,4}\p{L}{1,2}|\p{L}\d{1,4}\p{L}?",  # 12a, S5
    AN_IDENTIFIER: f"{URL}|{EMAIL}",
    AN_EXPRESSION: rf"\w.*[{OPERATORS}].*\w",
    AN_ABBREVIATION: r"\p{Lu}+|\p{Lu}(?:\.\p{Lu})+",
    A_NAME: r"\p{L}[\p{L}\p{M}]*+(?<!\p{Ll}\p{Lu}.*)",
}
_MATCHERS = [(kind, regex.compile(pattern, regex.V1).fullmatch) for kind, pattern in _KINDS.items()]
_HAS_DIGIT = regex.compile(r"[\p{Nd}\p{No}]").search
_IS_ADDRESS = _MATCHERS[2][1]
# 5th, 1980s, and a number with a Korean counter or particle.
_INFLECTED_NUMBER = re.compile(r"([\d.,]*\d)(?:st|nd|rd|th|(?<=0)s|[ºª]|[가-힣]+)")
_REMEMBERED_TOKENS = 1 << 16
_IS_ORDERED = regex.compile(rf"{UNNUMBERED_FORMAT}|<.+[^/]>|<\w>", regex.V1).fullmatch


def is_inflected_number(token: str) -> bool:
    return bool(_INFLECTED_NUMBER.fullmatch(token))


def is_ordered(token: str) -> bool:
    """Whether it must keep its order among its like: %s, or a tag whose partner is missing or crossed."""
    return token[0] in "%{<" and bool(_IS_ORDERED(token))


@lru_cache(_REMEMBERED_TOKENS)
def kind_of(token: str) -> str | None:
    """Its common token. Punctuation has none."""
    if token.isalpha() and (token[1:].islower() or token.lower() == token.upper() or token.islower()):
        return A_NAME
    if NUMBER.fullmatch(token):
        return A_NUMBER
    other = AN_IDENTIFIER if any(map(str.isalnum, token)) and token[0] not in "'’⟦" else None
    return next((kind for kind, matches in _MATCHERS if matches(token)), other)


def shared_form(token: str) -> str:
    """Two tokens can be shared if these are equal."""
    return number_value(token) if not token.isalpha() and NUMBER.fullmatch(token) else token


@lru_cache(_REMEMBERED_TOKENS)
def value_of(token: str) -> int:
    """A key for what no translation may drop, add or alter. It is 0 for an ordinary word."""
    if token.isalpha():
        return 0
    if inflected := _INFLECTED_NUMBER.fullmatch(token):
        token = inflected[1]
    is_fixed = kind_of(token) in (A_PLACEHOLDER, AN_EXPRESSION) or _IS_ADDRESS(token)
    return text_key(shared_form(token)) if is_fixed or token in COMMON_TOKENS or _HAS_DIGIT(token) else 0

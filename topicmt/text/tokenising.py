"""Text to tokens.

A *piece* is a token with the space that stood before it, if any, so the pieces of a text join to give the
normalised text. Everything but Chinese and Japanese script splits by the same pattern in every language.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import regex

from topicmt.text.languages import UNSPACED, checked_language
from topicmt.text.normalising import normalise
from topicmt.text.numerals import MYRIADS
from topicmt.text.segmenting import library_segmenter, longest_match_segmenter

MAX_LINE_CHARACTERS = 100_000

CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー〆"
_SEGMENTED = CJK + "、。・「」『』"  # the segmenters use this punctuation as context
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_\u200c\u200d]--[{CJK}]]"
_WORD = rf"{_LETTER}++(?:(?:[.@]|(?<=\d)[,:](?=\d)JOINERS){_LETTER}++)*+"
URL = rf"(?:https?|ftp)://[[!-~{_LETTER}]--[<>\"()\[\]]]*[{_LETTER}/=#]"
EMAIL = r"[A-Za-z0-9][-A-Za-z0-9._+]{0,63}+@[-A-Za-z0-9]{1,63}+(?:\.[-A-Za-z0-9]{1,63}+){1,8}"
_CONVERSION = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|[zjtL])?[sdfiruxcgpeEXoG@]"
_FORMAT_SPEC = r"(?:![rsa])?(?::[[!-~]--[{}]]{0,16})?"
UNNUMBERED_FORMAT = rf"(?<!\d(?=%[eEXoG]))%{_CONVERSION}(?![a-z])|\{{{_FORMAT_SPEC}\}}"
PLACEHOLDERS = (
    rf"%(?:\([[:ascii:]&&\w]{{1,64}}\)|\d\$){_CONVERSION}",
    UNNUMBERED_FORMAT,
    r"(?<!\d)%[1-9](?![\d.,]?\d)",
    r"\{\{ ?[[:ascii:]&&[\w.]]{1,64} ?\}\}",
    rf"\$?\{{[[:ascii:]&&[\w.]]{{1,64}}{_FORMAT_SPEC}\}}",
    r"</?[A-Za-z][-A-Za-z0-9_]{0,32}/?>",
    r"&(?:[a-z]{2,8}|#\d{1,7});",
)
_TOKEN_KINDS = (
    r"[A-Za-z]++(?= )",  # the commonest token, tried first for speed
    rf"[{_SEGMENTED}][{_SEGMENTED}\p{{M}}]*+",
    URL,
    EMAIL,
    rf"(?:(?<![^ (\[=（，：、为是至到于在约約がはを])[-−+]\.?(?=\d)|(?<![^ (\[=])\.){_WORD}",  # -5, .5, .NET
    rf"(?=\p{{L}}){_WORD}(?:-(?=\d){_WORD})*+",  # UTF-8, JP2005-518157
    _WORD,
    *PLACEHOLDERS,
    r"\.++|-++|=++|\*++|\|++",
    r"\X",
)
OPERATORS = "=+×÷^<>≤≥≦≧≠≈±"
_OPERAND = rf"(?:-?\d++(?:[.,]\d++)?+|[\p{{Latin}}\p{{Greek}}]\d{{0,3}}+)(?!{_LETTER}|[.(][A-Za-z0-9])"
# x = y + 2. A run of only - and / is a range or a date, and b>c closes a tag.
_EXPRESSION = (
    rf"(?<![</]){_OPERAND}(?: ?[-*/] ?{_OPERAND}){{0,8}} ?[{OPERATORS}]=? ?{_OPERAND}"
    rf"(?: ?[-*/{OPERATORS}]=? ?{_OPERAND}){{0,30}}(?!>)"
)
_MAY_HOLD_EXPRESSION = regex.compile(f"[{OPERATORS}万萬億亿]").search
# Where an apostrophe goes: with the clitic after it, with the article before it, or inside the word.
_ENGLISH_CLITIC = r"(?<=[\p{L}\p{N}])['’](?i:s|t|re|ve|ll|d|m)\b"
_ELISION = r"\p{Latin}{1,7}['’](?=\p{L})"
_ELIDING = ("fr", "it", "ca")
_INNER_APOSTROPHE = r"|(?!['’](?i:s|t|re|ve|ll|d|m)\b)['’](?=\p{L})"
is_segmented = regex.compile(f" ?[{_SEGMENTED}]").match

Tokeniser = Callable[[str], list[str]]


class Splitting(NamedTuple):
    """How a model's text is split, where that can differ."""

    consistent: bool = True  # or else an ASCII string within Chinese or Japanese stays whole
    sharing: bool = False  # then x = y + 2 and 35万 are one piece each
    lexicon: tuple[str, ...] = ()  # to segment the source by, in place of the library

    def of_target(self) -> "Splitting":
        return self._replace(lexicon=())


PLAIN = Splitting()


def _pattern(language: str, *first_kinds: str) -> Tokeniser:
    apostrophe = _ELISION if language in _ELIDING else _ENGLISH_CLITIC
    kinds = [*first_kinds, _TOKEN_KINDS[0], apostrophe, *_TOKEN_KINDS[1:]]
    return regex.compile(f" ?+(?:{'|'.join(kinds)})".replace("JOINERS", _INNER_APOSTROPHE), regex.V1).findall


def _unsegmented(language: str, splitting: Splitting) -> Tokeniser:
    whole_strings = [] if splitting.consistent or language not in UNSPACED else ["[!-~]++"]
    split = _pattern(language, *whole_strings)
    if not splitting.sharing:
        return lambda text: split(normalise(text))
    with_expressions = lru_cache(1)(lambda: _pattern(language, MYRIADS, _EXPRESSION, *whole_strings))
    return lambda text: (with_expressions() if _MAY_HOLD_EXPRESSION(text) else split)(normalise(text))


@lru_cache(16)
def tokeniser(language: str, splitting: Splitting = PLAIN) -> Tokeniser:
    """A function from raw text to pieces, for a primary language code."""
    split = _unsegmented(language, splitting)
    if language not in UNSPACED:
        return split
    segment = longest_match_segmenter(splitting.lexicon) if splitting.lexicon else library_segmenter(language)

    def split_and_segment(text: str) -> list[str]:
        pieces = []
        for piece in split(text):
            if piece.isascii() or not is_segmented(piece):
                pieces.append(piece)
            elif piece[0] == " ":
                first, *rest = segment(piece[1:])
                pieces += [" " + first, *rest]
            else:
                pieces += segment(piece)
        return pieces

    return split_and_segment


def split_on_spaces(text: str) -> list[str]:
    """The pieces of text that is already tokenised. Only ASCII white space separates, as in Moses."""
    if text.isprintable():
        return [" " + token for token in text.split()]
    return [" " + token for token in regex.findall(r"[^ \t\n\r\f\v]+", text)]


def splitter(language: str, tokenized: bool, splitting: Splitting = PLAIN) -> Tokeniser:
    return split_on_spaces if tokenized else tokeniser(checked_language(language), splitting)


def tokenize(text: str, lang: str) -> list[str]:
    """The tokens of a text, as training and translating split it."""
    return [token_of(piece) for piece in tokeniser(checked_language(lang))(text)]


def token_of(piece: str) -> str:
    return piece.replace(" ", "")  # x = 2 is the token x=2

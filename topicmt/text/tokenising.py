"""Text to tokens.

A *piece* is a token with the space that stood before it, if any, so the pieces of a text join to give the
normalised text. Everything but Chinese and Japanese script splits by the same pattern in every language.
"""

from collections.abc import Callable
from functools import cache

import regex

from topicmt.errors import SetupError
from topicmt.text.languages import checked_language
from topicmt.text.normalising import normalise

MAX_LINE_CHARACTERS = 100_000

CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー〆"
_SEGMENTED = CJK + "、。・「」『』"  # the segmenters use this punctuation as context
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_\u200c\u200d]--[{CJK}]]"
_WORD = rf"{_LETTER}++(?:(?:[.@]|(?<=\d)[,:](?=\d)JOINERS){_LETTER}++)*+"
_TOKEN_KINDS = (
    r"[A-Za-z]++(?= )",  # the commonest token, tried first for speed
    rf"[{_SEGMENTED}][{_SEGMENTED}\p{{M}}]*+",
    rf"(?:https?|ftp)://[[!-~{_LETTER}]--[<>\"()\[\]]]*[{_LETTER}/=#]",
    r"[A-Za-z0-9][-A-Za-z0-9._+]{0,63}+@[-A-Za-z0-9]{1,63}+(?:\.[-A-Za-z0-9]{1,63}+){1,8}",
    rf"(?<![^ (\[=])(?:[-−]\.?(?=\d)|\.){_WORD}",  # -5, .5, .NET
    rf"(?=\p{{L}}){_WORD}(?:-(?=\d){_WORD})*+",  # UTF-8, JP2005-518157
    _WORD,
    r"%(?:\(\w{1,64}\)|\d\$)?[-0-9.]{0,6}l?[sdfirux](?![a-z])",
    r"\{[[:ascii:]&&[\w.:!]]{0,64}\}",
    r"</?[A-Za-z][-\w]{0,32}/?>",
    r"&(?:[a-z]{2,8}|#\d{1,7});",
    r"\.++|-++|=++|\*++|\|++",
    r"\X",
)
# Where an apostrophe goes: with the clitic after it, with the article before it, or inside the word.
_ENGLISH_CLITIC = r"(?<=[\p{L}\p{N}])['’](?i:s|t|re|ve|ll|d|m)\b"
_ELISION = r"\p{Latin}{1,7}['’](?=\p{L})"
_ELIDING = ("fr", "it", "ca")
_INNER_APOSTROPHE = r"|(?!['’](?i:s|t|re|ve|ll|d|m)\b)['’](?=\p{L})"
_IS_SEGMENTED = regex.compile(f" ?[{_SEGMENTED}]").match

Tokeniser = Callable[[str], list[str]]


def _pattern(language: str) -> Tokeniser:
    kinds = [_TOKEN_KINDS[0], _ELISION if language in _ELIDING else _ENGLISH_CLITIC, *_TOKEN_KINDS[1:]]
    return regex.compile(f" ?+(?:{'|'.join(kinds)})".replace("JOINERS", _INNER_APOSTROPHE), regex.V1).findall


def _japanese_segmenter() -> Tokeniser:
    try:
        import fugashi
        import unidic_lite
    except ImportError as error:
        raise SetupError(
            "Japanese needs the extra [ja]. In topicmt's source folder, run: pip install '.[ja]'"
        ) from error
    folder = unidic_lite.DICDIR  # named, because fugashi prefers any other UniDic that it finds
    tagger = fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')
    return lambda run: tagger.parse(run).split()


def _chinese_segmenter() -> Tokeniser:
    import rjieba

    return rjieba.cut


@cache
def tokeniser(language: str) -> Tokeniser:
    """A function from raw text to pieces, for a primary language code."""
    split = _pattern(language)
    if language not in ("ja", "zh"):
        return lambda text: split(normalise(text))
    segment = _japanese_segmenter() if language == "ja" else _chinese_segmenter()

    def split_and_segment(text: str) -> list[str]:
        pieces = []
        for piece in split(normalise(text)):
            if piece.isascii() or not _IS_SEGMENTED(piece):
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


def splitter(language: str, tokenized: bool) -> Tokeniser:
    return split_on_spaces if tokenized else tokeniser(checked_language(language))


def tokenize(text: str, lang: str) -> list[str]:
    """The tokens of a text, as training and translating split it."""
    return [token_of(piece) for piece in tokeniser(checked_language(lang))(text)]


def token_of(piece: str) -> str:
    return piece.removeprefix(" ")

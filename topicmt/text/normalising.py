"""One spelling for text that reads the same.

NFKC is applied only where it is harmless: over everything it would turn 10⁵ into 105, and Chinese and
Japanese punctuation into ASCII.
"""

import re
import unicodedata

import regex

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]")
_MANY_MARKS = regex.compile(r"(\p{M}{30})")
_FULL_WIDTH = "[０-９Ａ-Ｚａ-ｚ]"
_WIDTH_VARIANTS = re.compile(
    f"{_FULL_WIDTH}(?:{_FULL_WIDTH}|[．－／：＿](?={_FULL_WIDTH})|，(?=[０-９]{{3}})|％)*|[｡-ﾟﬀ-ﬆ]+"
)
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "。、「」『』【】", '.,""""[]'
)


def fold_width(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def normalise(text: str) -> str:
    """NFC, ASCII letters and digits for full-width ones, single spaces, and nothing invisible."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    if not text.isascii():
        text = _WIDTH_VARIANTS.sub(lambda run: fold_width(run[0]), text)
        parts = _MANY_MARKS.split(text) if len(text) > 1000 else [text]  # NFC is quadratic in a run of marks
        text = "".join([unicodedata.normalize("NFC", part) for part in parts])
    return " ".join(text.split())


def narrow_punctuation(token: str) -> str:
    """Chinese or Japanese punctuation, as a language written with spaces has it."""
    return token if token.isascii() else token.translate(_NARROW)

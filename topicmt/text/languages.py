"""Language codes, as people write them."""

import re

from topicmt.errors import InputError

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{2,8})*(?:@\w+)?")
_OTHER_NAMES = {
    "ja": "jp jpn japanese 日本語",
    "zh": "cn zho chi cmn chinese 中文",
    "en": "eng english 英語 英文",
    "de": "deu ger german deutsch",
    "fr": "fra fre french français",
    "es": "spa spanish español",
    "ko": "kor korean 한국어",
    "it": "ita italian",
    "pt": "por portuguese",
    "ru": "rus russian",
}
_CODE_BY_NAME = {name: code for code, names in _OTHER_NAMES.items() for name in names.split()}
UNSPACED = ("ja", "zh")
UNDETERMINED = "und"
_KANA, _HAN = re.compile("[ぁ-ゖァ-ヺ]"), re.compile("[一-鿿]")


def language_of(name: str) -> str | None:
    """The language that `JA`, `zh_CN` or `English` names, as its primary code."""
    name = name.strip().lower()
    if match := _TAG.fullmatch(name):
        return _CODE_BY_NAME.get(match[1], match[1])
    return _CODE_BY_NAME.get(name)


def checked_language(name: str) -> str:
    if language := language_of(name):
        return language
    raise InputError(f"{name!r} is not a language code. Use one such as en, de, ja or zh-CN.")


def language_of_file(name: str, lines: list[str]) -> str:
    """A plain file's, as far as tokenising needs to know: by its script, or else by its suffix."""
    named = language_of(name.removesuffix(".gz").rpartition(".")[2]) or ""
    for language, script in (("ja", _KANA), ("zh", _HAN)):
        if named not in UNSPACED and sum(bool(script.search(line)) for line in lines) > len(lines) / 2:
            return language
    return named if len(named) == 2 else UNDETERMINED

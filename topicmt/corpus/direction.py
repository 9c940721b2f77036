"""Whether text is in the languages that the user says, and a corpus the right way round."""

from collections.abc import Sequence

import regex

from topicmt.corpus.files import CorpusFile
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.errors import InputError
from topicmt.text.languages import checked_language
from topicmt.text.tokenising import CJK

_SCRIPTS = {
    "zh": r"\p{Han}",
    "ja": CJK,
    "ko": r"\p{Hangul}",
    "el": r"\p{Greek}",
    "he": r"\p{Hebrew}",
    "th": r"\p{Thai}",
    **dict.fromkeys(("ru", "uk", "bg"), r"\p{Cyrillic}"),
    **dict.fromkeys(("ar", "fa"), r"\p{Arabic}"),
}
# Frequent words, to tell languages of the Latin script apart.
_COMMON_WORDS = {
    "en": "the|and|of|is|with|that",
    "de": "der|und|ist|mit|eine|nicht",
    "fr": "les|et|est|une|dans|pour",
    "es": "el|los|las|una|por|y",
}
_MIN_ROWS_TO_JUDGE = 5


def _share_in_language(texts: list[str], language: str) -> float:
    if language in _SCRIPTS:
        sign = regex.compile(f"[{_SCRIPTS[language]}]")
    elif language in _COMMON_WORDS:
        sign = regex.compile(rf"\b(?:{_COMMON_WORDS[language]})\b", regex.IGNORECASE)
    else:
        return 0
    return sum(bool(sign.search(text[:500])) for text in texts) / len(texts)


def seems_to_be(texts: list[str], language: str, expected: str) -> bool:
    if len(texts) < _MIN_ROWS_TO_JUDGE:
        return False
    shares = [_share_in_language(texts, checked_language(each)) for each in (language, expected)]
    is_recognised = checked_language(expected) in (*_SCRIPTS, *_COMMON_WORDS)
    return shares[0] > 0.4 and shares[0] > 4 * shares[1] and (is_recognised or shares[0] > 0.8)


def check_direction(rows: Sequence[Row], reading: Reading, file: CorpusFile) -> None:
    rows = [row for row in rows if row.source and row.target]
    if len(rows) < _MIN_ROWS_TO_JUDGE:
        return
    sides = [row.source for row in rows], [row.target for row in rows]
    languages = checked_language(reading.source), checked_language(reading.target)
    as_given = sum(map(_share_in_language, sides, languages))
    swapped = sum(map(_share_in_language, sides, languages[::-1]))
    if swapped > 0.4 and swapped > 4 * as_given:
        raise InputError(
            f"{file.paths[0]}: the source and the target look swapped. From line {rows[0].line}, the text "
            f"read as {reading.source} seems to be {reading.target}. Swap --source and --target, or name "
            f"the fields with a header or --columns {reading.target},{reading.source}."
        )

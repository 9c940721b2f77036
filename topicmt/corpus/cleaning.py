"""Which pairs are unfit to train on, and whether a corpus is the way round that the user says."""

import logging
from collections.abc import Sequence

import regex

from topicmt.config import CorpusSettings
from topicmt.corpus.files import CorpusFile, Locations, find_files
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.errors import InputError
from topicmt.fingerprint import text_key
from topicmt.text.languages import checked_language
from topicmt.text.tokenising import CJK

log = logging.getLogger(__name__)
EMPTY, TOO_LONG, IN_DEV, HELD_OUT = "empty side", "too long", "also in the dev set", "held out for tuning"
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


def reason_to_reject(source_words: int, target_words: int, settings: CorpusSettings) -> str | None:
    shorter, longer = sorted((source_words, target_words))
    if shorter == 0:
        return EMPTY
    if longer > settings.max_words:
        return TOO_LONG
    return "length ratio" if longer > settings.max_ratio * shorter else None


def pair_key(source_pieces: list[str], target_pieces: list[str]) -> int:
    return text_key("".join(source_pieces) + "\n" + "".join(target_pieces))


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


def is_comparable(row: Row) -> bool:
    return bool(not row.rejected and row.source.strip() and row.target.strip())


def read_all_rows(locations: Locations, reading: Reading) -> list[Row]:
    """A dev or test set, whole."""
    rows = []
    for file in find_files(locations, reading):
        of_file = list(file.rows(reading))
        check_direction(of_file[:200], reading, file)
        rows += of_file
    unusable = sum(not is_comparable(row) for row in rows)
    if unusable == len(rows):
        raise InputError(f"{locations} has no pair with both a source and a target.")
    if unusable:
        log.warning(
            f"{unusable:,} of the {len(rows):,} rows of {locations} are not whole pairs, and do not count."
        )
    return rows


def read_evaluation_set(locations: Locations, reading: Reading) -> list[Row]:
    return list(filter(is_comparable, read_all_rows(locations, reading)))

"""Which pairs are unfit to train on, or to score against."""

import logging

from topicmt.config import CorpusSettings
from topicmt.corpus.direction import check_direction
from topicmt.corpus.files import Locations, find_files
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.corpus.lines import LINES_TO_JUDGE
from topicmt.errors import InputError
from topicmt.fingerprint import text_key

log = logging.getLogger(__name__)
EMPTY, TOO_LONG, IN_DEV, HELD_OUT = "empty side", "too long", "also in the dev set", "held out for tuning"


def reason_to_reject(source_words: int, target_words: int, settings: CorpusSettings) -> str | None:
    shorter, longer = sorted((source_words, target_words))
    if shorter == 0:
        return EMPTY
    if longer > settings.max_words:
        return TOO_LONG
    return "length ratio" if longer > settings.max_ratio * shorter else None


def pair_key(source_pieces: list[str], target_pieces: list[str]) -> int:
    return text_key("".join(source_pieces) + "\n" + "".join(target_pieces))


def is_comparable(row: Row) -> bool:
    return bool(not row.rejected and row.source.strip() and row.target.strip())


def read_all_rows(locations: Locations, reading: Reading) -> list[Row]:
    """A dev or test set, whole."""
    rows = []
    for file in find_files(locations, reading):
        of_file = list(file.rows(reading))
        check_direction(of_file[:LINES_TO_JUDGE], reading, file)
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

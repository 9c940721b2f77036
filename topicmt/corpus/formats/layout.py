"""Where a table's header is, if it has one, and which columns hold what."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from topicmt.corpus.formats.rows import Positions, Reading, Row, check_found, find_columns, row_of
from topicmt.errors import InputError

Record = tuple[int, list[str]]  # a line number and fields
Records = Iterator[Record]
HEADER_SEARCH_ROWS = 30
_LANGUAGE_HEADING = re.compile(r"\s*[A-Za-z]{2}([-_][A-Za-z]{2,4})?\s*")


class Layout(NamedTuple):
    positions: Positions
    width: int
    header: Record | None = None

    def is_data(self, record: Record) -> bool:
        """Files joined end to end repeat their header."""
        below = not self.header or (record[0] > self.header[0] and record[1] != self.header[1])
        return below and _is_filled(record)

    def overflows(self, fields: list[str]) -> bool:
        return len(fields) > self.width and _filled_width(fields) > self.width


def is_header(fields: list[str], reading: Reading, place: object) -> bool:
    """A header names each side that is needed, in a field of its own."""
    needed = len(reading.needed())
    named = (
        any(find_columns([field], reading, place)[side] == 0 for field in fields) for side in range(needed)
    )
    return all(named) and None not in find_columns(fields, reading, place)[:needed]


def _is_filled(record: Record) -> bool:
    return any(map(str.strip, record[1]))


def _filled_width(fields: list[str]) -> int:
    return max((at + 1 for at, field in enumerate(fields) if field.strip()), default=0)


def head_of(records: Iterable[Record]) -> list[Record]:
    return list(islice(filter(_is_filled, records), HEADER_SEARCH_ROWS))


def _find_header(head: list[Record], reading: Reading, place: object) -> Record | None:
    for at, (line, fields) in enumerate(head[:1] if reading.columns else head):
        # Under rows that could be data, the name of a language is data too.
        could_be_data = any(
            _filled_width(above) >= min(len(reading.needed()), len(fields)) for _, above in head[:at]
        ) and not any(
            _LANGUAGE_HEADING.fullmatch(field) or field.strip().lower() == "source" for field in fields
        )
        if not could_be_data and is_header(fields, reading, place):
            return line, fields
    return None


def find_layout(head: list[Record], reading: Reading, place: object) -> Layout:
    if header := _find_header(head, reading, place):
        return Layout(find_columns(header[1], reading, place), len(header[1]), header)
    if reading.columns:
        positions = find_columns(reading.columns, reading, place)
        return Layout(check_found(positions, reading.columns, reading, "--columns"), len(reading.columns))
    line, first = next((record for record in head if len(record[1]) > 1), head[0])
    if len(set(first)) > 1 and "".join(first).isascii():
        positions = find_columns(first, reading, place)
        if positions[:2] != (None, None) or all(map(_LANGUAGE_HEADING.fullmatch, first)):
            check_found(positions, first, reading, f"{place}, line {line}")
    needed = len(reading.needed())
    if len(first) < needed or _filled_width(first) > needed:
        remedy = f"Add a header, or name the fields: --columns score,doc_id,{reading.source},{reading.target}"
        if len(first) < needed:
            remedy = "A corpus has a source and a target on each line, or is the prefix of two plain files."
        shown = [field[:60] for field in first[:8]]
        raise InputError(
            f"{place} has no header, and line {line} has {len(first)} field(s): {shown}. {remedy}"
        )
    return Layout((0, None if reading.to_translate else 1, None, None), needed)


def rows_under(layout: Layout, records: Iterable[Record]) -> Iterator[Row]:
    for line, fields in filter(layout.is_data, records):
        row = row_of(line, fields, layout.positions)
        yield row._replace(rejected="more fields than columns") if layout.overflows(fields) else row


def table_rows(records: Records, reading: Reading, place: object) -> Iterator[Row]:
    if head := head_of(records):
        yield from rows_under(find_layout(head, reading, place), chain(head, records))

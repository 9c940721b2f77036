"""TSV, CSV and `a ||| b` lines, with or without a header."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, islice
from pathlib import Path
from statistics import mode

from topicmt.corpus.formats.rows import Positions, Reading, Row, check_found, find_columns, row_of
from topicmt.corpus.lines import MAX_RECORD_CHARACTERS, read_lines
from topicmt.errors import InputError

Records = Iterator[tuple[int, list[str]]]
_HEADER_SEARCH_ROWS = 30
_MOST_LINES_IN_A_ROW = 30
_OPEN_CELL = re.compile(r'"(?:[^"]|"")*+')
_QUOTED_CELL = re.compile(_OPEN_CELL.pattern + '"')
_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_EXCEL_HINT = re.compile(r"sep=(.)")
_LANGUAGE_HEADING = re.compile(r"\s*[A-Za-z]{2}([-_][A-Za-z]{2,4})?\s*")


def _split_bars(line: str) -> list[str]:
    """Bars that touch a word are text, unless the line has no others."""
    fields = _BARS.split(line)
    return fields if len(fields) > 1 else line.split("|||")


def _split_csv(lines: Iterable[str], delimiter: str, path: Path) -> Records:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    cleaned = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(cleaned, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for fields in reader:
            yield start, fields
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: a quoted cell is not closed properly ({error}). The file may be "
            'truncated; in CSV, a quote inside a cell is written "".'
        ) from error


def _split_tabs(lines: Iterable[str], tabs: int) -> Records:
    """Quotes are text, except as only spreadsheets write them: around doubled quotes or a line break."""
    numbered, ahead = enumerate(lines, 1), deque[tuple[int, str]]()
    while record := ahead.popleft() if ahead else next(numbered, None):
        number, line = record
        if '"' not in line:
            yield number, line.split("\t")
            continue
        if _OPEN_CELL.fullmatch(line.rpartition("\t")[2]):
            ahead.extend(islice(numbered, _MOST_LINES_IN_A_ROW - len(ahead)))
            for count, joined in enumerate(
                accumulate((text for _, text in ahead), "{}\n{}".format, initial=line)
            ):
                cells = joined.split("\t")
                if (
                    count
                    and len(cells) == tabs + 1
                    and all(_QUOTED_CELL.fullmatch(cell) for cell in cells if "\n" in cell)
                ):
                    line, ahead = joined, deque(islice(ahead, count, None))
                    break
                if len(cells) > tabs + 1:
                    break
        yield number, list(map(_unquoted, line.split("\t")))


def _unquoted(cell: str) -> str:
    needed_quotes = '""' in cell[1:-1] or "\n" in cell
    return cell[1:-1].replace('""', '"') if needed_quotes and _QUOTED_CELL.fullmatch(cell) else cell


def _is_header(fields: list[str], reading: Reading, path: Path) -> bool:
    """A header names both sides, each in a field of its own."""
    sides = (
        {at for at, field in enumerate(fields) if find_columns([field], reading, path)[side] == 0}
        for side in range(2)
    )
    return all(sides) and None not in find_columns(fields, reading, path)[:2]


def _csv_delimiter(head: list[str], reading: Reading, path: Path) -> str:
    for line in head:
        for delimiter in ",;\t|":
            if _is_header(line.split(delimiter), reading, path):
                return delimiter
    width = len(reading.columns or "st")

    def rows_that_fit(delimiter: str) -> int:
        rows = csv.reader((line.replace("\r", " ")[:100_000] for line in head), delimiter=delimiter)
        return sum(len(fields) == width for fields in rows)

    return max("\t,;", key=lambda delimiter: (rows_that_fit(delimiter), delimiter == ","))


def _filled_width(fields: list[str]) -> int:
    return max((at + 1 for at, field in enumerate(fields) if field.strip()), default=0)


def _layout(head: list[tuple[int, list[str]]], reading: Reading, path: Path) -> tuple[Positions, int, int]:
    """The columns' positions, how many there are, and how many rows at the top are not data."""
    for at, (_, fields) in enumerate(head[:1] if reading.columns else head):
        # Under rows that could be pairs, the names of two languages are a pair too.
        could_be_pair = any(_filled_width(above) > 1 for _, above in head[:at]) and not any(
            _LANGUAGE_HEADING.fullmatch(field) or field.strip().lower() == "source" for field in fields
        )
        if not could_be_pair and _is_header(fields, reading, path):
            return find_columns(fields, reading, path), len(fields), at + 1
    if reading.columns:
        positions = find_columns(reading.columns, reading, path)
        return check_found(positions, reading.columns, reading, "--columns"), len(reading.columns), 0
    line, first = next((record for record in head if len(record[1]) > 1), head[0])
    if len(set(first)) > 1 and "".join(first).isascii():
        positions = find_columns(first, reading, path)
        if positions[:2] != (None, None) or all(map(_LANGUAGE_HEADING.fullmatch, first)):
            check_found(positions, first, reading, f"{path}, line {line}")
    if len(first) == 1 or _filled_width(first) > 2:
        remedy = f"Add a header, or name the fields: --columns score,doc_id,{reading.source},{reading.target}"
        if len(first) == 1:
            remedy = "A corpus has a source and a target on each line, or is the prefix of two plain files."
        shown = [field[:60] for field in first[:8]]
        raise InputError(
            f"{path} has no header, and line {line} has {len(first)} field(s): {shown}. {remedy}"
        )
    return (0, 1, None, None), 2, 0


def _rows(records: Records, reading: Reading, path: Path) -> Iterator[Row]:
    records = (record for record in records if any(map(str.strip, record[1])))
    head = list(islice(records, _HEADER_SEARCH_ROWS))
    if not head:
        return
    positions, width, above_data = _layout(head, reading, path)
    header = head[above_data - 1][1] if above_data else None
    for line, fields in chain(head[above_data:], records):
        if fields == header:  # files joined end to end
            continue
        row = row_of(line, fields, positions)
        too_many = len(fields) > width and _filled_width(fields) > width
        yield row._replace(rejected="more fields than columns") if too_many else row


def _read(
    path: Path, reading: Reading, split: Callable[[list[str], Iterable[str]], Records]
) -> Iterator[Row]:
    lines = read_lines(path, reading.encoding)
    head = list(islice(lines, _HEADER_SEARCH_ROWS))
    if len(head) == 1 and head[0].count("\r") > 1:
        raise InputError(f"{path}: its lines end in CR alone. Save it with LF or CRLF line ends.")
    if head and _EXCEL_HINT.fullmatch(head[0]):
        head[0] = ""
    return _rows(split(head, chain(head, lines)), reading, path)


def read_csv(path: Path, reading: Reading) -> Iterator[Row]:
    return _read(
        path, reading, lambda head, lines: _split_csv(lines, _csv_delimiter(head, reading, path), path)
    )


def read_separated(path: Path, reading: Reading) -> Iterator[Row]:
    """Fields parted by tabs or by bars. Under a quoted header, every cell is read as in CSV."""

    def split(head: list[str], lines: Iterable[str]) -> Records:
        if sum("|||" in line for line in head) > sum("\t" in line for line in head):
            return enumerate(map(_split_bars, lines), 1)
        if any(line.startswith('"') and _is_header(line.split("\t"), reading, path) for line in head):
            return _split_csv(lines, "\t", path)
        return _split_tabs(lines, mode([line.count("\t") for line in head if "\t" in line] or [1]))

    return _read(path, reading, split)

"""TSV, CSV and `a ||| b` lines, with or without a header."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from topicmt.corpus.formats.layout import HEADER_SEARCH_ROWS, Records, is_header, table_rows
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.corpus.lines import MAX_RECORD_CHARACTERS, check_line_ends, read_lines
from topicmt.errors import InputError

_MOST_LINES_IN_A_ROW = 30
_OPEN_CELL = re.compile(r'"(?:[^"]|"")*+')
_QUOTED_CELL = re.compile(_OPEN_CELL.pattern + '"')
_TAB_CELL = re.compile(f"({_QUOTED_CELL.pattern}|[^\t]*)\t")
_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_EXCEL_HINT = re.compile(r"sep=(.)")


class Delimited(NamedTuple):
    records: Records
    delimiter: str
    quoted: bool  # as in CSV


def _split_bars(line: str) -> list[str]:
    """Bars that touch a word are text, unless the line has no others."""
    fields = _BARS.split(line)
    return fields if len(fields) > 1 else line.split("|||")


def _split_csv(lines: Iterable[str], delimiter: str, reading: Reading, path: Path) -> Records:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    tidy = not reading.to_translate
    cleaned = ((line.replace("\r", " ").rstrip(" ") if tidy else line) + "\n" for line in lines)
    reader = csv.reader(cleaned, delimiter=delimiter, strict=True, skipinitialspace=tidy)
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
    """Quotes are text, except as only spreadsheets write them: around doubled quotes, a tab or a break."""
    numbered, ahead = enumerate(lines, 1), deque[tuple[int, str]]()
    while record := ahead.popleft() if ahead else next(numbered, None):
        number, line = record
        if '"' not in line:
            yield number, line.split("\t")
            continue
        if _OPEN_CELL.fullmatch(line.rpartition("\t")[2]):
            ahead.extend(islice(numbered, _MOST_LINES_IN_A_ROW - len(ahead)))
            ever_longer = accumulate((text for _, text in ahead), "{}\n{}".format, initial=line)
            for count, joined in enumerate(ever_longer):
                cells = joined.split("\t")
                broken = (cell for cell in cells if "\n" in cell)
                if count and len(cells) == tabs + 1 and all(map(_QUOTED_CELL.fullmatch, broken)):
                    line, ahead = joined, deque(islice(ahead, count, None))
                    break
                if len(cells) > tabs + 1:
                    break
        cells = line.split("\t")
        if len(cells) > tabs + 1 and len(whole := _TAB_CELL.findall(line + "\t")) == tabs + 1:
            cells = whole
        yield number, list(map(_unquoted, cells))


def _unquoted(cell: str) -> str:
    needed_quotes = '""' in cell[1:-1] or "\n" in cell or "\t" in cell
    return cell[1:-1].replace('""', '"') if needed_quotes and _QUOTED_CELL.fullmatch(cell) else cell


def _csv_delimiter(head: list[str], reading: Reading, path: Path) -> str:
    for line in head:
        for delimiter in ",;\t|":
            if is_header(line.split(delimiter), reading, path):
                return delimiter
    width = len(reading.columns or "st")

    def rows_that_fit(delimiter: str) -> int:
        rows = csv.reader((line.replace("\r", " ")[:100_000] for line in head), delimiter=delimiter)
        return sum(len(fields) == width for fields in rows)

    return max("\t,;", key=lambda delimiter: (rows_that_fit(delimiter), delimiter == ","))


def _head_and_lines(path: Path, reading: Reading) -> tuple[list[str], Iterable[str]]:
    lines = read_lines(path, reading.encoding)
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    check_line_ends(head, path)
    if head and _EXCEL_HINT.fullmatch(head[0]) and not reading.to_translate:
        head[0] = ""
    return head, chain(head, lines)


def split_csv(path: Path, reading: Reading) -> Delimited:
    head, lines = _head_and_lines(path, reading)
    delimiter = _csv_delimiter(head, reading, path)
    return Delimited(_split_csv(lines, delimiter, reading, path), delimiter, True)


def split_separated(path: Path, reading: Reading) -> Delimited:
    """Fields parted by tabs or by bars. Under a quoted header, every cell is read as in CSV."""
    head, lines = _head_and_lines(path, reading)
    if head and "\t" not in "".join(head) and not reading.to_translate:
        delimiter = _csv_delimiter(head, reading, path)
        if delimiter != "|" and is_header(head[0].split(delimiter), reading, path):  # CSV under another name
            return Delimited(_split_csv(lines, delimiter, reading, path), delimiter, True)
    if not reading.to_translate and sum("|||" in line for line in head) > sum("\t" in line for line in head):
        return Delimited(enumerate(map(_split_bars, lines), 1), "|||", False)
    if any(line.startswith('"') and is_header(line.split("\t"), reading, path) for line in head):
        return Delimited(_split_csv(lines, "\t", reading, path), "\t", True)
    tabs = mode([line.count("\t") for line in head if "\t" in line] or [1])
    return Delimited(_split_tabs(lines, tabs), "\t", False)


def read_csv(path: Path, reading: Reading) -> Iterator[Row]:
    return table_rows(split_csv(path, reading).records, reading, path)


def read_separated(path: Path, reading: Reading) -> Iterator[Row]:
    return table_rows(split_separated(path, reading).records, reading, path)

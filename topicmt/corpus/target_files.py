"""The files of --mono: plain text, or tables with a column of text and perhaps doc_id."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from topicmt.corpus.direction import seems_to_be
from topicmt.corpus.files import NOT_READ, READERS, CorpusFile, Locations, each_location, files_at
from topicmt.corpus.formats.rows import Reading, Row, names_language
from topicmt.corpus.formats.suffixes import PARQUET_SUFFIXES
from topicmt.corpus.lines import LINES_TO_JUDGE, check_line_ends, format_suffix, read_lines, unpacked
from topicmt.errors import InputError
from topicmt.store.locations import located

_TABLES = (*PARQUET_SUFFIXES, ".tsv", ".tab", ".csv", ".jsonl", ".ndjson", ".json", ".xlsx")
_NOT_TEXT = {*READERS, *NOT_READ} - {*_TABLES, ".txt"}


def document_name(path: Path) -> str:
    """A plain file's doc_id."""
    return unpacked(path).stem


def find_mono(locations: Locations | None, reading: Reading) -> list[CorpusFile]:
    found = set()
    for location in each_location(locations):
        paths = files_at(located(location), reading)
        paths = [path for path in paths if not names_language(format_suffix(path)[1:], reading.source)]
        if not paths:
            raise InputError(
                f"No {reading.target} text at {location}. For --mono, name plain files, or tables with a "
                f"column {reading.target!r} or 'text'."
            )
        found.update(paths)
    for path in found:
        if format_suffix(path) in _NOT_TEXT:
            raise InputError(f"{path}: --mono reads plain text and tables. Convert it to one of those.")
    return [CorpusFile((path,)) for path in sorted(found)]


def read_mono(file: CorpusFile, reading: Reading) -> Iterator[Row]:
    """The rows that have text, with it as their `source`."""
    path = file.paths[0]
    if format_suffix(path) in _TABLES:
        rows = file.rows(Reading(reading.target, reading.source, reading.encoding, to_translate=True))
    else:
        rows = (Row(line, text, "") for line, text in enumerate(read_lines(path, reading.encoding), 1))
    rows = (row for row in rows if row.source.strip())
    head = list(islice(rows, LINES_TO_JUDGE))
    check_line_ends([row.source for row in head], path)
    if seems_to_be([row.source for row in head], reading.source, reading.target):
        raise InputError(
            f"{path}: from line {head[0].line}, the text seems to be {reading.source}, but --mono takes "
            f"{reading.target}. In a table, name its column {reading.target!r}."
        )
    return chain(head, rows)

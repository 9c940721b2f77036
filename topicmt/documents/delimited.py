"""Filling in TSV and CSV."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from topicmt.corpus.formats.delimited import Delimited
from topicmt.corpus.formats.layout import find_layout, head_of
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.lines import opened
from topicmt.documents.entries import Document
from topicmt.documents.tables import table_entries

# A spreadsheet takes the quotes off a TSV cell before it looks for a formula.
_FORMULA = re.compile(r'"?\s*[-=+@]')
# Cells that were there stay as they are, unless they could call a function or a program.
_RUNNABLE = re.compile(r'"?\s*(=|[-+@].*[(|!])', re.DOTALL)
_NUMBER = re.compile(r"[-+](\d[\d.,]*([eE][-+]?\d+)?%?)?")


def _as_text(cell: str, formula: re.Pattern[str] = _FORMULA) -> str:
    return "'" + cell if formula.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _tsv_cell(cell: str) -> str:
    """Quoted only where the reader would otherwise not give it back."""
    needs_quotes = "\n" in cell or "\t" in cell or (cell.startswith('"') and '""' in cell[1:-1])
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell


def _joined(rows: list[list[str]], table: Delimited) -> str:
    if not table.quoted:
        return "".join("\t".join(map(_tsv_cell, row)) + "\n" for row in rows)
    # A quoted header is what tells a reader that a TSV file's cells are quoted.
    quoting = csv.QUOTE_ALL if table.delimiter == "\t" else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, delimiter=table.delimiter, quoting=quoting).writerows(rows)  # type: ignore[arg-type]
    return text.getvalue()


def open_delimited(split: Callable[[Path, Reading], Delimited], path: Path, reading: Reading) -> Document:
    table = split(path, reading)
    rows = dict(table.records)
    head = head_of(rows.items())
    if not head:
        return Document([], lambda file: None)
    with opened(path) as file:
        # Without a byte order mark, Excel does not read UTF-8.
        marked = file.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))

    def put(line: int, column: int, text: str) -> None:
        cells = rows[line]
        rows[line] = [*cells[:column], *[""] * (column - len(cells)), _as_text(text), *cells[column + 1 :]]

    layout = find_layout(head, reading, path)
    entries = list(table_entries(layout, list(rows.items()), reading, path, put))

    def write(file: BinaryIO) -> None:
        filled = [rows[entry.line] for entry in entries]
        width = max(map(len, [*filled, rows[layout.header[0]]] if layout.header else filled))
        for row in filled:
            row += [""] * (width - len(row))
        text = _joined([[_as_text(cell, _RUNNABLE) for cell in row] for row in rows.values()], table)
        file.write(text.encode("utf-8-sig" if marked or reading.encoding else "utf-8"))

    return Document(entries, write)

"""Filling in an Excel workbook."""

from functools import partial
from pathlib import Path
from typing import Any

from openpyxl.cell import MergedCell

from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.formats.workbook import escape_controls, opened_workbook, sheet_tables
from topicmt.documents.entries import Document, Entry
from topicmt.documents.tables import table_entries
from topicmt.errors import InputError


def _put(sheet: Any, path: Path, line: int, column: int, text: str) -> None:
    cell = sheet.cell(line, column + 1)
    if cell.data_type == "f" or isinstance(cell, MergedCell):
        raise InputError(
            f"{path}, sheet {sheet.title!r}: {cell.coordinate} is to be filled in, but is merged or holds a "
            "formula. Make it an empty cell."
        )
    cell.value = escape_controls(text)
    cell.data_type = "s"  # never a formula


def open_xlsx(path: Path, reading: Reading) -> Document:
    entries: list[Entry] = []
    # Opened twice: the values of formulas are read, and the formulas themselves are kept.
    with opened_workbook(path, rich_text=True) as workbook:
        for title, layout, records in sheet_tables(path, reading):
            put = partial(_put, workbook[title], path)
            entries += table_entries(layout, records, reading, f"{path}, sheet {title!r}", put)
    return Document(entries, workbook.save)

"""Excel workbooks. Each sheet is a table with a header of its own."""

import datetime
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from topicmt.corpus.formats.layout import Layout, Records, find_layout, head_of, rows_under
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.corpus.lines import opened
from topicmt.errors import InputError

log = logging.getLogger(__name__)
_FIXED_POINT = re.compile(r"(0+)(?:\.(0+))?(%?)")
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")


@contextmanager
def _refusing_damage(place: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl has no error of its own, and a damaged part raises any other
        raise InputError(
            f"{place} is truncated, is encrypted or is not xlsx ({error}). Save it again as xlsx."
        ) from error


@contextmanager
def opened_workbook(path: Path, **options: bool) -> Iterator[Any]:
    import openpyxl  # slow to import

    with opened(path) as file:
        with _refusing_damage(path), warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(file, **options)
        yield workbook


def escape_controls(text: str) -> str:
    """As Excel stores the characters that XML cannot."""
    return re.sub("[\x00-\x08\x0b-\x1f]", lambda control: f"_x{ord(control[0]):04X}_", text)


def _shown(cell: Any) -> str:
    """As near as matters to what Excel shows: 007 and 5% are stored as 7 and 0.05."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if fixed := _FIXED_POINT.fullmatch(cell.number_format):
            digits, decimals, percent = fixed.groups("")
            width = len(fixed[0]) - len(percent) if len(digits) > 1 else 1
            return f"{value * (100 if percent else 1):0{width}.{len(decimals)}f}{percent}"
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), str(value))


def _records(sheet: Any, path: Path) -> Records:
    sheet.reset_dimensions()  # some writers declare too few rows
    with _refusing_damage(f"{path}, sheet {sheet.title!r},"):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, list(map(_shown, cells))


def _layouts(workbook: Any, reading: Reading, path: Path) -> dict[str, Layout]:
    """Beside sheets with a header, those without one are taken for notes."""
    layouts, errors = {}, {}
    for sheet in workbook.worksheets:
        if head := head_of(_records(sheet, path)):
            try:
                layouts[sheet.title] = find_layout(head, reading, f"{path}, sheet {sheet.title!r}")
            except InputError as error:
                errors[sheet.title] = error
    if errors and not layouts:
        raise next(iter(errors.values()))
    headed = {title: layout for title, layout in layouts.items() if layout.header or reading.columns}
    for title in (*errors, *layouts):
        if title not in (headed or layouts):
            log.warning(f"{path}: sheet {title!r} is left out: no header in it names the languages.")
    return headed or layouts


def sheet_tables(path: Path, reading: Reading) -> Iterator[tuple[str, Layout, Records]]:
    with opened_workbook(path, read_only=True, data_only=True) as workbook:
        for title, layout in _layouts(workbook, reading, path).items():
            yield title, layout, _records(workbook[title], path)


def read_xlsx(path: Path, reading: Reading) -> Iterator[Row]:
    for _, layout, records in sheet_tables(path, reading):
        yield from rows_under(layout, records)

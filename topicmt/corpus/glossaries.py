"""Term lists: TSV, CSV, xlsx and TBX."""

from collections.abc import Iterator
from pathlib import Path

from topicmt.corpus.formats.delimited import read_csv, read_separated
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.corpus.formats.workbook import read_xlsx
from topicmt.corpus.lines import checked_encoding, format_suffix
from topicmt.errors import InputError


def _read_tbx(path: Path, reading: Reading) -> Iterator[Row]:
    from topicmt.corpus.formats.tbx import read_tbx  # only TBX pays for lxml

    return read_tbx(path, reading)


def _read_csv(path: Path, reading: Reading) -> Iterator[Row]:
    for row in read_csv(path, reading):
        if row.rejected:  # a comma inside a term would cut it short
            raise InputError(f"{path}, line {row.line}: {row.rejected}. Quote terms that hold a delimiter.")
        yield row


_READERS = {".csv": _read_csv, ".xlsx": read_xlsx, ".tbx": _read_tbx, ".xml": _read_tbx}


def read_glossary(path: Path, source: str, target: str, encoding: str | None = None) -> list[Row]:
    """The entries that have both sides, in the file's order. Any other suffix is read as TSV."""
    read = _READERS.get(format_suffix(path), read_separated)
    rows = read(path, Reading(source, target, checked_encoding(encoding)))
    return [Row(row.line, row.source, row.target) for row in rows if row.source and row.target]

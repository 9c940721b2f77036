"""Translating a file."""

import gzip
import logging
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from topicmt.corpus.formats.delimited import split_csv, split_separated
from topicmt.corpus.formats.rows import Reading, column_names
from topicmt.corpus.lines import checked_encoding, read_lines, unpacked
from topicmt.documents.delimited import open_delimited
from topicmt.documents.entries import Document, Entry, text_entry
from topicmt.documents.formats import LINES, checked_format, format_of
from topicmt.documents.gettext import open_po
from topicmt.documents.tmx import as_tmx
from topicmt.documents.xliff import open_xliff
from topicmt.errors import InputError, SetupError
from topicmt.store.attempts import check_output_file, output_file
from topicmt.store.locations import Location
from topicmt.text.tokenising import MAX_LINE_CHARACTERS
from topicmt.translate.translator import Translator

log = logging.getLogger(__name__)
_BREAK = re.compile("([\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+)")


class Counts(NamedTuple):
    translated: int
    kept: int  # they had a translation
    failed: int  # left without one, because their tags did not come through


def _open_lines(path: Path, reading: Reading) -> Document:
    lines = list(read_lines(path, reading.encoding, MAX_LINE_CHARACTERS))
    entries = [text_entry(at + 1, line, partial(lines.__setitem__, at)) for at, line in enumerate(lines)]
    return Document(entries, lambda file: file.writelines(f"{line}\n".encode() for line in lines))


def _open_xlsx(path: Path, reading: Reading) -> Document:
    from topicmt.documents.workbook import open_xlsx  # slow to import

    return open_xlsx(path, reading)


def _open_parquet(path: Path, reading: Reading) -> Document:
    try:
        from topicmt.documents.parquet import open_parquet
    except ModuleNotFoundError as error:  # the slim install
        raise SetupError("Translating parquet needs pyarrow: pip install pyarrow") from error
    return open_parquet(path, reading)


_OPENERS: dict[str, Callable[[Path, Reading], Document]] = {
    LINES: _open_lines,
    "XLIFF": open_xliff,
    "PO": open_po,
    "TSV": partial(open_delimited, split_separated),
    "CSV": partial(open_delimited, split_csv),
    "xlsx": _open_xlsx,
    "parquet": _open_parquet,
}


def _translations(
    translator: Translator, entries: list[Entry], documents: Sequence[str | None], path: Path
) -> list[str]:
    """Breaks, tabs and the space around them stay where they are."""
    texts = [_BREAK.split(entry.source.text) for entry in entries]
    places = [(row, at) for row, parts in enumerate(texts) for at, part in enumerate(parts) if part.strip()]
    lines = [texts[row][at].strip() for row, at in places]
    for (row, _), line in zip(places, lines, strict=True):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {entries[row].line}: longer than the limit of {MAX_LINE_CHARACTERS:,} "
                "characters. Split it into sentences."
            )
    names = [documents[row] for row, _ in places] if any(documents) else None
    for (row, at), line, best in zip(places, lines, translator.stream(lines, documents=names), strict=True):
        texts[row][at] = texts[row][at].replace(line, best[0].translation, 1)
    return ["".join(parts) for parts in texts]


def _write(document: Document, output: Path | None) -> None:
    if output is None:
        document.write(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with output_file(output) as file:
        if unpacked(output) == output:
            document.write(file)
        else:
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
                document.write(cast(BinaryIO, packed))


def translate_file(
    translator: Translator | Location,
    input: Location,
    output: Location | None = None,
    *,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    context: bool = True,
    document: bool = False,
) -> Counts:
    """Writes `input` with its missing translations filled in, or as TMX, to `output` or standard output.

    `translator` may be a model's path. With `context`, the documents that the file names inform the
    translation of their segments; with `document`, the whole file is one.
    """
    path, out = Path(input), None if output is None else Path(output)
    open_document = _OPENERS[checked_format(path, out, bool(columns))]
    if out:
        check_output_file(out, [path])
    if isinstance(translator, str | PathLike):
        translator = Translator.load(translator)
    languages = translator.model.source, translator.model.target
    reading = Reading(*languages, checked_encoding(encoding), column_names(columns), to_translate=True)
    opened = open_document(path, reading)
    if format_of(out) == "TMX":
        opened = as_tmx(opened, reading, path)
    entries = [entry for entry in opened.entries if entry.source.text.strip()]
    missing = [entry for entry in entries if not entry.existing]
    documents = ["whole" if document else entry.document if context else None for entry in missing]
    failed = 0
    for entry, text in zip(missing, _translations(translator, missing, documents, path), strict=True):
        if (pieces := entry.source.restored(text)) is None:
            log.warning(
                f"{path}, line {entry.line}: left untranslated, because its tags did not come through."
            )
            failed += 1
        else:
            entry.fill(pieces)
    _write(opened, out)
    counts = Counts(len(missing) - failed, len(entries) - len(missing), failed)
    log.info(f"Translated {counts.translated:,} segment(s); {counts.kept:,} already had a translation.")
    return counts

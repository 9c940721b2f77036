"""Text in one language: a plain file, or a column of a parquet file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicmt.corpus.formats.rows import names_language
from topicmt.corpus.formats.suffixes import PARQUET_SUFFIXES
from topicmt.corpus.lines import LINES_TO_JUDGE, read_lines
from topicmt.errors import InputError
from topicmt.text.languages import checked_language, language_of, language_of_file
from topicmt.text.tokenising import MAX_LINE_CHARACTERS


def checked_file(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. It is read more than once: save it first.")
    return path


def _text_column(names: list[str], lang: str | None, path: Path) -> str:
    plain = [name for name in names if name.lower() == "text" or len(names) == 1]
    if lang:
        found = [name for name in names if names_language(name, lang)] or plain
    else:
        found = plain or [
            name for name in names if len(language_of(name) or "") == 2 and name.lower() != "id"
        ]
    if len(found) != 1:
        raise InputError(
            f"{path}: which of {names} is the text? Name its language with --lang, or call it 'text'."
        )
    return found[0]


def read_text(path: Path, lang: str | None, encoding: str | None) -> Iterator[str]:
    if path.suffix.lower() not in PARQUET_SUFFIXES:
        yield from read_lines(path, encoding, MAX_LINE_CHARACTERS)
        return
    try:
        file = pq.ParquetFile(path)
        for batch in file.iter_batches(columns=[_text_column(file.schema_arrow.names, lang, path)]):
            yield from batch.column(0).cast(pa.large_string()).drop_null().to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not readable as parquet with a text column ({error}).") from error


def language_in(path: Path, lang: str | None, encoding: str | None) -> str:
    if lang:
        return checked_language(lang)
    return language_of_file(path.name, list(islice(read_text(path, lang, encoding), LINES_TO_JUDGE)))

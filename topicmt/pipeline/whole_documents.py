"""Whole source documents, to cluster and retrieve over in place of their aligned sentences."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.encoding import encode_locally
from topicmt.corpus.files import CorpusFile, files_at
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.lines import format_suffix, read_lines
from topicmt.corpus.target_files import document_name
from topicmt.errors import InputError
from topicmt.fingerprint import text_key
from topicmt.pipeline.pieces import cut, save_pieces
from topicmt.pipeline.spark import Spark
from topicmt.store.arrays import save_arrays
from topicmt.store.locations import Location, located
from topicmt.text.tokenising import MAX_LINE_CHARACTERS, Splitting, splitter
from topicmt.topics.documents import named

_FILES_PER_TASK = 200
_PIECE_ROWS = 2000


def find_documents(location: Location, reading: Reading) -> list[CorpusFile]:
    files = [CorpusFile((path,)) for path in sorted(files_at(located(location), reading))]
    if not files:
        raise InputError(
            f"No documents at {location}. Name tables with doc_id and text, or .txt files named by doc_id."
        )
    return files


def _texts(file: CorpusFile, reading: Reading) -> Iterator[tuple[str, str]]:
    path = file.paths[0]
    if format_suffix(path) == ".txt":
        yield document_name(path), " ".join(read_lines(path, reading.encoding))
    else:  # read as a corpus whose other side is the id
        rows = file.rows(reading._replace(target="doc_id", columns=None))
        yield from ((row.doc_id, row.source) for row in rows if row.doc_id and row.source.strip())


def _read(reading: Reading, files: list[CorpusFile]) -> Iterator[list[tuple[str, str]]]:
    return cut((each for file in files for each in _texts(file, reading)), _PIECE_ROWS)


def _tokenise(language: str, splitting: Splitting, piece: Path, rows: list[tuple[str, str]]) -> None:
    split, step = splitter(language, False, splitting), MAX_LINE_CHARACTERS
    tokens = [
        [token for at in range(0, len(text), step) for token in split(text[at : at + step])]
        for _, text in rows
    ]
    encode_locally(tokens).save(piece)
    names = [name for name, _ in rows]
    save_arrays(piece / "names", **named(np.array(list(map(text_key, names)), np.uint64), names))


def whole_documents(
    spark: Spark,
    folder: Path,
    files: list[CorpusFile],
    checksums: Any,
    reading: Reading,
    splitting: Splitting,
) -> dict[str, Any]:
    read, save = partial(_read, reading), partial(_tokenise, reading.source, splitting)
    return {"pieces": save_pieces(spark, folder, cut(files, _FILES_PER_TASK), read, save)}

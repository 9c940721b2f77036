"""Stage 1a: corpus files to tokenised pieces, each with a vocabulary of its own."""

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from topicmt.config import CorpusSettings
from topicmt.corpus.cleaning import TOO_LONG, check_direction, pair_key, reason_to_reject
from topicmt.corpus.encoding import encode_locally
from topicmt.corpus.files import CorpusFile
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.sharing import find_twins
from topicmt.corpus.tables import KEYED, RAW, read_table, write_table
from topicmt.fingerprint import file_checksum, text_key
from topicmt.pipeline.spark import Spark
from topicmt.text.tokenising import MAX_LINE_CHARACTERS, PLAIN, Splitting, Tokeniser, splitter

SIDES = ("source", "target")
_BYTES_PER_TASK = 1 << 24  # small files are read together
_PIECE_ROWS = 20_000
_ROWS_TO_JUDGE = 200


def file_names(files: Sequence[CorpusFile]) -> list[str]:
    """Relative to the folder that they share, so that a model does not depend on where they lay."""
    root = os.path.commonpath([file.paths[0].parent for file in files])
    return [file.paths[0].relative_to(root).as_posix() for file in files]


def _raw_rows(name: str, file: CorpusFile, reading: Reading, run_length: int) -> Iterator[tuple[Any, ...]]:
    rows = file.rows(reading)
    head = list(islice(rows, _ROWS_TO_JUDGE))
    if not reading.tokenized:
        check_direction(head, reading, file)
    filled = run = 0
    for line, source, target, doc_id, domain, rejected in chain(head, rows):
        if source.strip() or target.strip():
            if filled % run_length == 0:
                run = text_key(f"{filled} {source.strip()}")
            filled += 1
        yield name, line, source, target, doc_id, domain, rejected, run


def _read(
    folder: Path, reading: Reading, run_length: int, batch: tuple[int, list[tuple[str, CorpusFile]]]
) -> list[str]:
    number, files = batch
    rows = chain.from_iterable(_raw_rows(name, file, reading, run_length) for name, file in files)
    pieces: list[str] = []
    while piece := list(islice(rows, _PIECE_ROWS)):
        pieces.append(f"{number:05}-{len(pieces):05}")
        write_table(folder / "raw" / pieces[-1], pa.table(list(zip(*piece, strict=True)), schema=RAW), RAW)
    return pieces


def splitters(reading: Reading, splitting: Splitting) -> tuple[Tokeniser, Tokeniser]:
    return (
        splitter(reading.source, reading.tokenized, splitting),
        splitter(reading.target, reading.tokenized, splitting.of_target()),
    )


def _tokenise(
    folder: Path, reading: Reading, settings: CorpusSettings, splitting: Splitting, piece: str
) -> int:
    table = read_table(folder / "raw" / piece)
    split_source, split_target = splitters(reading, splitting)
    sources, targets, reasons, ids = [], [], [], []
    for source, target, reason in zip(*(table[name].to_pylist() for name in (*SIDES, "reason")), strict=True):
        if max(len(source), len(target)) > MAX_LINE_CHARACTERS:
            source, target, reason = "", "", TOO_LONG
        source, target = split_source(source), split_target(target)
        reason = reason or reason_to_reject(len(source), len(target), settings)
        reasons.append(reason)
        ids.append(pair_key(source, target))
        sources.append([] if reason else source)
        targets.append([] if reason else target)
    texts = encode_locally(sources), encode_locally(targets)
    for side, text in zip(SIDES, texts, strict=True):
        text.save(folder / piece / side)
    if splitting.sharing:
        find_twins(*texts).save(folder / piece / "twins")
    documents = [
        run if doc_id is None else text_key(doc_id)
        for doc_id, run in zip(table["doc_id"].to_pylist(), table["run"].to_pylist(), strict=True)
    ]
    table = table.drop_columns("reason").append_column("reason", pa.array(reasons, pa.string()))
    for name, keys in (("id", ids), ("document", documents)):
        table = table.append_column(name, pa.array(keys, pa.uint64()))
    write_table(folder / piece / "rows.parquet", table, KEYED)
    return len(table)


def tokenise(
    spark: Spark,
    folder: Path,
    files: list[CorpusFile],
    checksums: Any,
    reading: Reading,
    settings: CorpusSettings,
    splitting: Splitting = PLAIN,
) -> dict[str, Any]:
    """`checksums` are the files': they tie this stage's address to their content."""
    batches: list[list[tuple[str, CorpusFile]]] = []
    size = _BYTES_PER_TASK
    for name, file in zip(file_names(files), files, strict=True):
        if size + file.size() >= _BYTES_PER_TASK:
            batches.append([])
            size = 0
        batches[-1].append((name, file))
        size += file.size()
    of_batches = spark.map(_read, list(enumerate(batches)), folder, reading, settings.lines_per_document)
    pieces = list(chain.from_iterable(of_batches))
    rows = spark.map(_tokenise, pieces, folder, reading, settings, splitting)
    shutil.rmtree(folder / "raw", ignore_errors=True)
    return {"pieces": pieces, "rows": rows, "has_twins": splitting.sharing}


def checksums_of(files: Sequence[CorpusFile]) -> dict[str, list[str]]:
    return {
        name: list(map(file_checksum, file.paths))
        for name, file in zip(file_names(files), files, strict=True)
    }

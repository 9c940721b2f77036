"""Translating a parquet corpus on executors, into a folder of parquet files."""

import logging
import tempfile
from contextlib import closing
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from topicmt.corpus.files import Locations, find_files, reading_of
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.formats.structured import read_parquet
from topicmt.corpus.formats.suffixes import PARQUET_SUFFIXES
from topicmt.documents.translating import translate_file
from topicmt.errors import InputError
from topicmt.fingerprint import file_checksum, fingerprint
from topicmt.pipeline.reading import checksums_of, file_names
from topicmt.pipeline.spark import Spark
from topicmt.store.attempts import attempt
from topicmt.store.fetching import live_model
from topicmt.store.locations import Location, files_in, located, resolved
from topicmt.store.locking import LOCK, exclusive
from topicmt.store.manifest import MODEL, WEIGHTS, read_json, read_manifest, write_json
from topicmt.translate.translator import Translator

log = logging.getLogger(__name__)
_STARTED, _SUCCESS = "_STARTED", "_SUCCESS"  # Spark and pyarrow skip such names
_TASK_ROWS, _MOST_TASK_ROWS = 1000, 20_000


class _Engine(NamedTuple):
    model: Path
    key: str  # changes with the model's or the glossary's content
    adapt: str | None
    beam: int | None
    glossary: Path | None


class _Slice(NamedTuple):
    source: Path
    start: int
    end: int
    out: Path


@lru_cache(1)
def _translator(engine: _Engine) -> Translator:
    """Spark reuses its Python workers, so each loads the model once, and a machine's share its pages."""
    return Translator.load(
        engine.model, adapt=engine.adapt, beam=engine.beam, threads=1, glossary=engine.glossary
    )


def _cut(reading: Reading, file: tuple[Path, Path]) -> list[_Slice]:
    """Between documents, so that each is translated in the light of all its rows."""
    (source, out), bounds, last, rows = file, [0], None, 0
    for rows, row in enumerate(read_parquet(source, reading), 1):
        size = rows - 1 - bounds[-1]
        if size >= _MOST_TASK_ROWS or (size >= _TASK_ROWS and (row.doc_id is None or row.doc_id != last)):
            bounds.append(rows - 1)
        last = row.doc_id
    return [
        _Slice(source, start, end, out.with_name(f"{out.stem}-{start:012}.parquet"))
        for start, end in zip(bounds, [*bounds[1:], rows], strict=True)
        if start < end
    ]


def _rows_of(part: _Slice) -> pa.Table:
    with part.source.open("rb") as stream:
        file, batches, first = pq.ParquetFile(stream), list[pa.RecordBatch](), 0
        for number in range(file.num_row_groups):
            at, first = first, first + file.metadata.row_group(number).num_rows
            if first <= part.start:
                continue
            for batch in file.iter_batches(_TASK_ROWS * 8, [number], use_threads=False):
                if at >= part.end:
                    return pa.Table.from_batches(batches)
                if at + len(batch) > part.start:
                    batches.append(batch[max(part.start - at, 0) : part.end - at])
                at += len(batch)
        return pa.Table.from_batches(batches)


def _translate(engine: _Engine, context: bool, part: _Slice) -> None:
    with tempfile.TemporaryDirectory(prefix="topicmt-") as scratch, attempt(part.out) as private:
        given, filled = Path(scratch, "in.parquet"), Path(scratch, "out.parquet")
        pq.write_table(_rows_of(part), given)
        try:
            translate_file(_translator(engine), given, filled, context=context)
        except InputError as error:
            where = f"{part.source}, counting from its row {part.start + 1}"
            raise InputError(f"{where}: {str(error).replace(f'{given}, ', '')}") from None
        private.write_bytes(filled.read_bytes())


def translate_corpus(
    model: Location,
    corpus: Locations,
    out: Location,
    *,
    adapt: str | None = None,
    beam: int | None = None,
    glossary: Location | None = None,
    context: bool = True,
    master: str | None = None,
    spark: SparkSession | None = None,
) -> Path:
    """Fill in the missing translations of parquet files, and return `out`. A killed run resumes."""
    version, out, terms = live_model(resolved(model)), resolved(out), located(glossary) if glossary else None
    manifest = read_manifest(version, MODEL, checks_files=False)
    reading = reading_of(manifest["source"], manifest["target"])._replace(to_translate=True)
    files = find_files(corpus, reading)
    for path in (file.paths[0] for file in files):
        if path.suffix.lower() not in PARQUET_SUFFIXES:
            raise InputError(f"{path} is not parquet. Use topicmt translate for other files.")
    if terms and not terms.is_file():
        raise InputError(f"There is no glossary at {terms}.")
    changeable = [*files_in(version / WEIGHTS), *filter(None, [terms])]
    key = fingerprint(manifest, list(map(file_checksum, changeable)))
    job = fingerprint(key, adapt, beam, context, checksums_of(files))
    resumes = not out.is_file() and (out / _STARTED).is_file() and read_json(out / _STARTED) == job
    if out.is_file() or (files_in(out) and not resumes):
        raise InputError(f"{out} holds something else already. Delete it, or name another folder.")
    out.mkdir(parents=True, exist_ok=True)
    with exclusive(out, f"Another run is writing {out}."), closing(Spark(master, spark)) as tasks:
        write_json(out / _STARTED, job)
        tasks.must_see = out / LOCK
        named = [(file.paths[0], out / name) for file, name in zip(files, file_names(files), strict=True)]
        parts, done = list(chain.from_iterable(tasks.map(_cut, named, reading))), set(files_in(out))
        missing = [part for part in parts if part.out not in done]
        tasks.map(_translate, missing, _Engine(version, key, adapt, beam, terms), context)
        write_json(out / _SUCCESS, job)
    log.info(f"Wrote {sum(part.end - part.start for part in parts):,} rows to {out}.")
    return out

"""Stage 1a: corpus files to tokenised pieces, each with a vocabulary of its own."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa

from topicmt.config import CorpusSettings
from topicmt.corpus.cleaning import TOO_LONG, pair_key, reason_to_reject
from topicmt.corpus.direction import check_direction
from topicmt.corpus.encoding import encode_locally
from topicmt.corpus.files import CorpusFile
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.lines import LINES_TO_JUDGE
from topicmt.corpus.sharing import find_twins
from topicmt.corpus.tables import KEYED, RAW, write_table
from topicmt.fingerprint import code_fingerprint, file_checksum, fingerprint, text_key
from topicmt.pipeline.pieces import cut
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import DONE, Stage
from topicmt.store.attempts import attempt
from topicmt.store.locations import remove
from topicmt.store.manifest import write_json
from topicmt.text.tokenising import MAX_LINE_CHARACTERS, PLAIN, Splitting, Tokeniser, splitter

SIDES = ("source", "target")
_BYTES_PER_TASK = 1 << 23  # on average: small files are read together
_FILES_PER_TASK, _FEW_FILES = 100, 8
_PIECE_ROWS = 20_000


def file_names(files: Sequence[CorpusFile]) -> list[str]:
    """Relative to the folder that they share, so that a model does not depend on where they lay."""
    levels = zip(*(file.paths[0].parent.parts for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["/".join(file.paths[0].parts[shared:]) for file in files]


def _raw_rows(name: str, file: CorpusFile, reading: Reading, run_length: int) -> Iterator[tuple[Any, ...]]:
    rows = file.rows(reading)
    head = list(islice(rows, LINES_TO_JUDGE))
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
    folder: Path, pieces: Path, reading: Reading, run_length: int, files: list[tuple[str, CorpusFile]]
) -> list[tuple[str, int, bool]]:
    """Each piece's name, which follows from its content, its rows, and whether it is tokenised already."""
    rows = chain.from_iterable(_raw_rows(name, file, reading, run_length) for name, file in files)
    found = []
    for piece in cut(rows, _PIECE_ROWS):
        table, packed = pa.table(list(zip(*piece, strict=True)), schema=RAW), pa.BufferOutputStream()
        with pa.ipc.new_file(packed, RAW) as writer:
            writer.write(table)
        name = hashlib.sha256(content := packed.getvalue()).hexdigest()[:24]
        found.append((name, len(piece), (pieces / name / DONE).exists()))
        if not found[-1][2]:
            with attempt(folder / "raw" / name) as private:
                private.write_bytes(content)
    return found


def splitters(reading: Reading, splitting: Splitting) -> tuple[Tokeniser, Tokeniser]:
    return (
        splitter(reading.source, reading.tokenized, splitting),
        splitter(reading.target, reading.tokenized, splitting.of_target()),
    )


def _tokenise(
    raw: Path, folder: Path, reading: Reading, settings: CorpusSettings, splitting: Splitting, piece: str
) -> None:
    table = pa.ipc.open_file((raw / piece).read_bytes()).read_all()
    split_source, split_target = splitters(reading, splitting)
    sources, targets, reasons, ids = [], [], [], []
    for source, target, reason in zip(*(table[name].to_pylist() for name in (*SIDES, "reason")), strict=True):
        if max(len(source), len(target)) > MAX_LINE_CHARACTERS:
            source, target, reason = [source], [target], TOO_LONG
        else:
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
    write_json(folder / piece / DONE, {})


def _batches(files: list[CorpusFile]) -> list[list[tuple[str, CorpusFile]]]:
    """A file's name decides whether it ends a batch, so a new file changes only its own."""
    if len(files) <= _FEW_FILES:
        return [[named] for named in zip(file_names(files), files, strict=True)]
    batches: list[list[tuple[str, CorpusFile]]] = [[]]
    for name, file in zip(file_names(files), files, strict=True):
        batches[-1].append((name, file))
        if text_key(name) % _BYTES_PER_TASK < max(file.size(), _BYTES_PER_TASK // _FILES_PER_TASK):
            batches.append([])
    return list(filter(None, batches))


def pieces_of(tokenised: Stage) -> list[Path]:
    """They lie outside the stage's folder, for later runs on more files to share."""
    return [
        tokenised.folder.parent / tokenised.summary["kept_in"] / name for name in tokenised.summary["pieces"]
    ]


def tokenise(
    spark: Spark,
    folder: Path,
    files: list[CorpusFile],
    checksums: Any,
    reading: Reading,
    settings: CorpusSettings,
    splitting: Splitting = PLAIN,
) -> dict[str, Any]:
    identity = code_fingerprint(__name__), reading, settings.model_dump(), splitting
    pieces = folder.with_name(f"pieces-{fingerprint(identity)}")
    pieces.mkdir(mode=0o700, exist_ok=True)
    of_batches = spark.map(_read, _batches(files), folder, pieces, reading, settings.lines_per_document)
    found = list(chain.from_iterable(of_batches))
    missing = sorted({name for name, _, is_done in found if not is_done})
    for unfinished in {path.name for path in pieces.iterdir()}.intersection(missing):
        remove(pieces / unfinished)
    spark.map(_tokenise, missing, folder / "raw", pieces, reading, settings, splitting)
    remove(folder / "raw")
    return {
        "kept_in": pieces.name,
        "pieces": [name for name, _, _ in found],
        "rows": [rows for _, rows, _ in found],
        "reused": sum(is_done for _, _, is_done in found),
        "has_twins": splitting.sharing,
    }


def checksums_of(files: Sequence[CorpusFile]) -> dict[str, list[str]]:
    with ThreadPoolExecutor() as threads:
        checksums = threads.map(lambda file: list(map(file_checksum, file.paths)), files)
        return dict(zip(file_names(files), checksums, strict=True))

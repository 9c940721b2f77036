"""The parquet tables that outside readers may rely on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from topicmt.corpus.sentences import Sentences
from topicmt.native.jit import Array
from topicmt.store.attempts import attempt


def _field(name: str, kind: pa.DataType, meaning: str, nullable: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable, {"description": meaning})


_PLACE = [
    _field("file", pa.string(), "The file that the pair was read from."),
    _field("line", pa.int64(), "Its line in that file, or its row where there are no lines, from 1."),
]
_LABELS = [
    _field("doc_id", pa.string(), "The document's id, as given.", nullable=True),
    _field("domain", pa.string(), "The domain or IPC class, as given.", nullable=True),
]
_RAW_TEXT = [
    _field("source", pa.large_string(), "The source text, as read."),
    _field("target", pa.large_string(), "The target text, as read."),
]
_KEYS = [
    _field("id", pa.uint64(), "A hash of the pair's normalised text. It is the same in every run."),
    _field("document", pa.uint64(), "A hash of doc_id, or of the run of lines that stands in for one."),
]
_IDS, _POSITIONS = pa.large_list(pa.int32()), pa.large_list(pa.int16())
_REASON = _field("reason", pa.string(), "Why the pair was left out.")

RAW = pa.schema([*_PLACE, *_RAW_TEXT, *_LABELS, _REASON.with_nullable(True), ("run", pa.uint64())])
KEYED = pa.schema([*RAW, *_KEYS])
REJECTS = pa.schema([*_PLACE, _REASON, *_RAW_TEXT])
CORPUS = pa.schema(
    [
        *_KEYS,
        *_PLACE,
        *_LABELS,
        _field("source_written", _IDS, "Ids in the source vocabulary, first word true-cased."),
        _field("target_written", _IDS, "Ids in the target vocabulary, first word true-cased."),
        _field("source", _IDS, "As trained on: with common tokens for those that are shared."),
        _field("target", _IDS, "As trained on: with common tokens, and in lower case if a caser follows."),
        _field("shared_source", _POSITIONS, "Where each shared token stands in the source, from 0."),
        _field("shared_target", _POSITIONS, "Where the same token stands in the target."),
        _field("target_spaced", pa.large_list(pa.bool_()), "Whether a space stood before each target token."),
    ]
)
VOCABULARY = pa.schema(
    [
        _field("id", pa.int32(), "From 3: ids 0 to 2 are the unknown word and the sentence boundaries."),
        _field("word", pa.large_string(), "The token."),
        _field("count", pa.int64(), "How often it stands anywhere but as a sentence's first word."),
    ]
)
PUBLIC_TABLES = {"corpus": CORPUS, "rejects": REJECTS, "vocabulary": VOCABULARY}


def write_table(path: Path, table: pa.Table, schema: pa.Schema) -> None:
    with attempt(path) as private:
        pq.write_table(
            table.select(schema.names).cast(schema), private, use_dictionary=["file", "doc_id", "domain"]
        )


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with path.open("rb") as file:
        return pq.ParquetFile(file).read(columns, use_threads=False)


def read_column(path: Path, name: str) -> Array:
    return read_table(path, [name])[name].to_numpy()


def list_column(values: Array, offsets: Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets, values)


def read_sentences(path: Path, column: str) -> Sentences:
    lists = read_table(path, [column])[column].combine_chunks()
    return Sentences(np.array(lists.values), np.array(lists.offsets))

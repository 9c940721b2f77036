"""Filling in a parquet file. A new target goes beside the source, inside its struct if it has one."""

from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from topicmt.corpus.formats.rows import MACHINE_MADE, Reading
from topicmt.corpus.formats.structured import column_positions, read_parquet
from topicmt.documents.entries import Document, text_entry
from topicmt.documents.tables import MARK_COLUMN, target_name


def _with_column(table: Any, names: tuple[str, ...], values: Any) -> Any:
    if len(names) > 1:
        struct = table[names[0]].combine_chunks()
        fields = dict(zip(struct.type.names, struct.flatten(), strict=True)) | {names[1]: values}
        values = pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=struct.is_null())
    if names[0] in table.column_names:
        return table.set_column(table.column_names.index(names[0]), names[0], values)
    return table.append_column(names[0], values)


def open_parquet(path: Path, reading: Reading) -> Document:
    rows = list(read_parquet(path, reading))
    table = pq.ParquetFile(path).read()
    if not rows:
        return Document([], partial(pq.write_table, table))
    paths: list[tuple[str, ...]] = []
    for field in table.schema:
        is_struct = pa.types.is_struct(field.type)
        paths += [(field.name, each) for each in field.type.names] if is_struct else [(field.name,)]
    source_at, target_at = column_positions(paths, reading, path)[:2]
    source = paths[source_at or 0]
    target = (*source[:-1], target_name(source[-1], reading)) if target_at is None else paths[target_at]
    targets = [row.target or None for row in rows]
    marks = [False] * len(rows)
    if MARK_COLUMN in table.column_names:
        marks = [mark in (True, "yes") for mark in table[MARK_COLUMN].to_pylist()]

    def fill(at: int, text: str) -> None:
        targets[at], marks[at] = text, True

    def write(file: BinaryIO) -> None:
        filled = _with_column(table, target, pa.array(targets, pa.string()))
        pq.write_table(_with_column(filled, (MARK_COLUMN,), pa.array(marks)), file)

    doubts = [MACHINE_MADE if mark else None for mark in marks]
    entries = [
        text_entry(row.line, row.source, partial(fill, at), row.doc_id, row.target, doubts[at])
        for at, row in enumerate(rows)
    ]
    return Document(entries, write)

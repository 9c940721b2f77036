"""Parquet and JSON Lines. Either may nest its languages, as Hugging Face's `translation` column does."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicmt.corpus.formats.rows import Reading, Row, find_columns, require_columns, row_of
from topicmt.corpus.lines import read_lines
from topicmt.errors import InputError

_SURROGATE = re.compile("[\ud800-\udfff]")


def _partition_values(path: Path) -> dict[str, str]:
    """Columns that Spark's `partitionBy` moved into folder names."""
    return dict(part.split("=", 1) for part in path.parent.parts if "=" in part)


def read_parquet(path: Path, reading: Reading) -> Iterator[Row]:
    line = 0
    try:
        for batch in pq.ParquetFile(path).iter_batches(batch_size=8192):
            table = pa.Table.from_batches([batch]).flatten()
            for name, value in _partition_values(path).items():
                table = table.append_column(name, pa.repeat(value, len(table)))
            names = [name.rpartition(".")[2] for name in table.column_names]
            columns = [
                [None] * len(table) if at is None else table.column(at).cast(pa.large_string()).to_pylist()
                for at in require_columns(names, reading, path)
            ]
            for source, target, doc_id, domain in zip(*columns, strict=True):
                line += 1
                yield Row(line, source or "", target or "", doc_id or None, domain or None)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"{path}, after row {line}: not readable as parquet with text columns ({error}). "
            "If it is truncated, copy it again."
        ) from error


def read_json_lines(path: Path, reading: Reading) -> Iterator[Row]:
    positions_of = lru_cache(64)(lambda names: find_columns(names, reading, path))
    first_names, found_both = None, False
    for line, text in enumerate(read_lines(path, reading.encoding), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text, parse_int=str, parse_float=str, strict=False)
            fields: dict[str, object] = {}
            for name, value in record.items():
                fields |= value if isinstance(value, dict) else {name: value}
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {line}: not a JSON object ({error}). JSON Lines has one whole object on each "
                "line; the file may be truncated."
            ) from error
        names = tuple(fields)
        positions = positions_of(names)
        first_names, found_both = first_names or names, found_both or None not in positions[:2]
        if any(at is not None and isinstance(fields[names[at]], list | dict) for at in positions[:2]):
            raise InputError(f"{path}, line {line}: the source and the target must be strings.")
        row = row_of(line, list(fields.values()), positions)
        if any(field and _SURROGATE.search(field) for field in row[1:]):
            raise InputError(f"{path}, line {line}: half of a surrogate pair. Mend the line.")
        yield row
    if first_names and not found_both:
        require_columns(first_names, reading, path)

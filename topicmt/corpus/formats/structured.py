"""Parquet and JSON Lines. Either may nest its languages, as Hugging Face's `translation` column does."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicmt.corpus.formats.rows import Positions, Reading, Row, check_found, find_columns, row_of
from topicmt.corpus.lines import read_lines
from topicmt.errors import InputError

_SURROGATE = re.compile("[\ud800-\udfff]")


def _partition_values(path: Path) -> dict[str, str]:
    """Columns that Spark's `partitionBy` moved into folder names."""
    return dict(part.split("=", 1) for part in path.parent.parts if "=" in part)


def column_positions(paths: Sequence[tuple[str, ...]], reading: Reading, path: Path) -> Positions:
    """Columns at the top come first, then those under `translation`, and only then other nested ones."""
    ranks = [0 if len(names) == 1 else 1 if names[0] == "translation" else 2 for names in paths]
    positions: Positions = (None,) * 4
    for rank in range(3):
        names = [each[-1] if own == rank else "" for each, own in zip(paths, ranks, strict=True)]
        found = find_columns(
            names, reading if None in positions[:2] else reading._replace(source="", target=""), path
        )
        positions = tuple(new if old is None else old for old, new in zip(positions, found, strict=True))
    return positions


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with path.open("rb") as file:
        yield from pq.ParquetFile(file).iter_batches(batch_size=8192, use_threads=False)


def read_parquet(path: Path, reading: Reading) -> Iterator[Row]:
    line = 0
    try:
        for batch in _batches(path):
            table = pa.Table.from_batches([batch]).flatten()
            for name, value in _partition_values(path).items():
                table = table.append_column(f"folder.{name}", pa.repeat(value, len(table)))
            positions = column_positions(
                [tuple(name.split(".")) for name in table.column_names], reading, path
            )
            check_found(positions, table.column_names, reading, path)
            columns = [
                [None] * len(table) if at is None else table.column(at).cast(pa.large_string()).to_pylist()
                for at in positions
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
    positions_of = lru_cache(64)(lambda names: column_positions(names, reading, path))
    first_names, found_both = None, False
    for line, text in enumerate(read_lines(path, reading.encoding), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text, parse_int=str, parse_float=str, strict=False)
            fields: dict[tuple[str, ...], object] = {}
            for name, value in record.items():
                if isinstance(value, dict):
                    fields |= {(name, key): each for key, each in value.items()}
                else:
                    fields[(name,)] = value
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
        check_found(positions_of(first_names), list(map(".".join, first_names)), reading, path)

"""A caller's DataFrame as corpus files. Tasks write them, so Spark needs no connector for the work folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, Row, functions

from topicmt.corpus.files import Locations
from topicmt.errors import InputError
from topicmt.pipeline.pieces import cut
from topicmt.pipeline.stages import Work
from topicmt.store.attempts import attempt
from topicmt.store.locations import remove

_ROWS_PER_FILE = 200_000


def _write(folder: Path, numbered: tuple[int, Iterable[Row]]) -> int:
    (partition, rows), files = numbered, 0
    for lines in cut(rows, _ROWS_PER_FILE):
        with attempt(folder / f"part-{partition:05}-{files:05}.jsonl") as private:
            private.write_text("\n".join(row[0] for row in lines), "utf-8")
        files += 1
    return files


@contextmanager
def as_files(corpus: Locations | DataFrame, work: Work) -> Iterator[Locations]:
    if not isinstance(corpus, DataFrame):
        yield corpus
        return
    folder = work.folder / ".topicmt-dataframe"
    remove(folder)
    folder.mkdir(mode=0o700)
    as_json = corpus.select(functions.to_json(functions.struct("*"))).rdd
    try:
        if not sum(work.spark.map_partitions(partial(_write, folder), as_json)):
            raise InputError("The DataFrame has no rows.")
        yield folder
    finally:
        remove(folder)

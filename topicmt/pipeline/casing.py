"""The target side as a corpus of its own, from lower case to true case, for the other stages to train on."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.align.links import LINK
from topicmt.corpus.tables import CORPUS, list_column, read_table, write_table
from topicmt.native.grouping import records
from topicmt.pipeline.ingest import Corpus, describe_shard, table_path
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import part_of
from topicmt.store.arrays import load_array, save_arrays
from topicmt.store.locations import copy_folder
from topicmt.translate.casing import casing_classes


def _write(folder: Path, corpus: Corpus, shard: int) -> dict[str, Any]:
    lower, written = corpus.text(shard, "target"), corpus.text(shard, "target_written")
    is_shared = lower.words != load_array(corpus.stage.folder / "target_ids", "trained")[written.words]
    table = read_table(corpus.path(shard)).drop_columns(list(SIDES))
    for side, words in zip(
        SIDES, (lower.words, np.where(is_shared, lower.words, written.words)), strict=True
    ):
        table = table.append_column(side, list_column(words, lower.offsets))
    write_table(table_path(folder, "corpus", shard), table, CORPUS)
    places = np.arange(len(lower.words)) - np.repeat(lower.offsets[:-1], lower.lengths())
    links = records(LINK, source=places, target=places)
    save_arrays(part_of(folder, "links", shard), pairs=links, offsets=lower.offsets)
    return describe_shard(shard, table)


def case_pairs(spark: Spark, folder: Path, corpus: Corpus) -> dict[str, Any]:
    """It stands for the aligner's stage too: each word is linked to itself."""
    for side in SIDES:
        copy_folder(corpus.stage.folder / "target_vocabulary", folder / f"{side}_vocabulary")
    lowered = load_array(corpus.stage.folder / "target_ids", "trained")
    save_arrays(folder / "words", **casing_classes(corpus.vocabulary("target"), lowered))
    return {"shards": spark.map(_write, corpus.shards, folder, corpus)}

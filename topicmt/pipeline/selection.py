"""One cluster's pairs as a corpus of their own, to align alone as Ito et al. did."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from topicmt.corpus.tables import CORPUS, read_table, write_table
from topicmt.pipeline.clustering import clusters_of_pairs
from topicmt.pipeline.ingest import Corpus, describe_shard, shard_count, table_path
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage
from topicmt.store.locations import copy_folder


def _write(
    folder: Path, corpus: Corpus, clustered: Stage, cluster: int, shards: int, number: int
) -> dict[str, int]:
    table = pa.concat_tables(
        read_table(corpus.path(shard)).filter(clusters_of_pairs(corpus, clustered.folder, shard) == cluster)
        for shard in corpus.shards[number::shards]
    )
    write_table(table_path(folder, "corpus", number), table, CORPUS)
    return describe_shard(number, table)


def select(spark: Spark, folder: Path, corpus: Corpus, clustered: Stage, cluster: int) -> dict[str, Any]:
    for side in SIDES:
        copy_folder(corpus.stage.folder / f"{side}_vocabulary", folder / f"{side}_vocabulary")
    pairs = clustered.summary["clusters"][cluster]["pairs"]
    largest = max(each["pairs"] for each in corpus.stage.summary["shards"])
    count = min(shard_count(pairs, largest), len(corpus.shards))
    shards = spark.map(_write, range(count), folder, corpus, clustered, cluster, count)
    return {"pairs": pairs, "shards": [shard for shard in shards if shard["pairs"]]}

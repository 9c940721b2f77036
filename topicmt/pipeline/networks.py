"""Stage 4d: the order network and the joint network. A task trains each, on a bounded sample of the pairs."""

from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from topicmt.config import NetworkSettings
from topicmt.pipeline.linked import LinkedCorpus
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.word_classes import sampled_shards
from topicmt.store.arrays import save_arrays
from topicmt.tune.networks.training import train_network

_MOST_SHARDS = 20


def _train(folder: Path, linked: LinkedCorpus, settings: NetworkSettings, name: str) -> list[float]:
    text = linked.read(sampled_shards(linked.corpus, _MOST_SHARDS))
    with threadpool_limits(1, "blas"):  # more threads only spin, and change the last digits
        arrays, errors = train_network(name, text, linked.word_classes(), settings)
    save_arrays(folder / "networks" / name, **arrays)
    return errors


def networks(spark: Spark, folder: Path, linked: LinkedCorpus, settings: NetworkSettings) -> dict[str, Any]:
    names = settings.names()
    return dict(zip(names, spark.map(_train, names, folder, linked, settings), strict=True))

"""Stage 2c: each side's word classes, induced from a sample of the shards."""

from pathlib import Path
from typing import Any

from topicmt.corpus.sentences import concatenated
from topicmt.lm.classes import induce_classes
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.store.arrays import save_arrays

_CLASSES, _SAMPLED_SHARDS, _SHARDS_OF_WORDS = 64, 2, 8


def sampled_shards(corpus: Corpus, most: int = _SAMPLED_SHARDS) -> list[int]:
    """Evenly spaced."""
    return sorted({(2 * at + 1) * len(corpus.shards) // (2 * most) for at in range(most)})


def _induce(folder: Path, corpus: Corpus, side: str) -> None:
    text = concatenated([corpus.text(shard, side) for shard in sampled_shards(corpus, _SHARDS_OF_WORDS)])
    save_arrays(folder / "classes" / side, **induce_classes(text, len(corpus.vocabulary(side)), _CLASSES))


def word_classes(spark: Spark, folder: Path, corpus: Corpus) -> dict[str, Any]:
    spark.map(_induce, SIDES, folder, corpus)
    return {}

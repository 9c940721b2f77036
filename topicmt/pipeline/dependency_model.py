"""Stage 5c: the dependency language model."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.dependency import SIDES_AND_WORDS, sequences_of
from topicmt.native.jit import Array
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.language_model import estimate, join_language_model
from topicmt.pipeline.parsing import nodes_in
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage
from topicmt.store.arrays import save_arrays
from topicmt.store.locations import copy_folder

_ORDER = 3


def _sequences(corpus: Corpus, parsed: Stage, size: int, shard: int) -> Sentences:
    return sequences_of(corpus.text(shard, "target"), nodes_in(parsed, shard)["head"], size)


def _count(corpus: Corpus, parsed: Stage, size: int, shard: int) -> Array:
    return np.bincount(_sequences(corpus, parsed, size, shard).words, minlength=SIDES_AND_WORDS * size)


def dependency_lm(spark: Spark, folder: Path, corpus: Corpus, parsed: Stage) -> dict[str, Any]:
    size = len(corpus.vocabulary("target"))
    counts = spark.sum(_count, corpus.shards, corpus, parsed, size)
    save_arrays(folder / "words", baselines=np.log((counts[:size] + 0.5) / counts.sum()).astype(np.float32))
    text = partial(_sequences, corpus, parsed, size)
    return estimate(spark, folder, text, len(corpus.shards), counts, _ORDER, [0])


def join_dependency_model(stage: Stage, out: Path) -> None:
    join_language_model(stage.folder, stage.summary["sections"], out)
    copy_folder(stage.folder / "words", out)

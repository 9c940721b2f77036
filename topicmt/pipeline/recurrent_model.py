"""Stage 5b: the recurrent language model. One task trains it, on a bounded part of the text at a time."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.config import RnnSettings
from topicmt.corpus.sentences import Sentences, concatenated
from topicmt.lm.recurrent_training import train_recurrent
from topicmt.native.jit import Array
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import part_of
from topicmt.pipeline.target_text import TargetText
from topicmt.store.arrays import load_arrays, load_fields, save_arrays
from topicmt.store.locations import remove

_MOST_PART_WORDS = 20_000_000


def _deal(folder: Path, text: TargetText, parts: int, needed: int, shard: int) -> Array:
    """Each part takes sentences from every shard, since a shard may hold one kind of text only."""
    whole = text.text(shard)
    for part in range(needed):
        own = whole.select(np.arange((part + shard) % parts, len(whole.offsets) - 1, parts))
        save_arrays(part_of(folder / "parts", str(part), shard), **own._asdict())
    return np.bincount(whole.words, minlength=text.vocabulary().size)


def _part(folder: Path, shards: range, needed: int, number: int) -> Sentences:
    paths = (part_of(folder / "parts", str(number % needed), shard) for shard in shards)
    return concatenated([load_fields(Sentences, path) for path in paths])


def _train(folder: Path, shards: range, needed: int, settings: RnnSettings) -> None:
    [uses] = load_arrays(folder / "words", ["uses"])
    save_arrays(folder / "model", **train_recurrent(partial(_part, folder, shards, needed), uses, settings))


def rnn(spark: Spark, folder: Path, text: TargetText, settings: RnnSettings) -> dict[str, Any]:
    parts = 1 + text.words // _MOST_PART_WORDS
    needed = min(parts, 1 + settings.words * parts // text.words)
    save_arrays(folder / "words", uses=spark.sum(_deal, text.shards, folder, text, parts, needed))
    spark.map(_train, [settings], folder, text.shards, needed)
    remove(folder / "parts")
    return {}

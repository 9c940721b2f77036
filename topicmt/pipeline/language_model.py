"""Stage 5: the pooled language model, in four jobs: share out, count, interpolate, build the table."""

import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.config import LmSettings
from topicmt.corpus.sentences import Sentences
from topicmt.lm.counting import Totals, adjusted_counts, bucket_of_window, totals_of, windows_of
from topicmt.lm.kneser_ney import Smoothing, interpolate, smoothing_of, table_section, unigram_entries
from topicmt.native.hashing import sections_of
from topicmt.native.jit import Array
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.store.arrays import join_arrays, load_arrays, save_arrays

log = logging.getLogger(__name__)


def _share_out(text: Callable[[int], Sentences], order: int, exchange: Exchange, shard: int) -> None:
    windows = windows_of(text(shard), order)
    exchange.send(shard, windows, bucket_of_window(windows, exchange.receivers))


def _count(folder: Path, exchange: Exchange, prune: list[int], words: int, bucket: int) -> Totals:
    orders = adjusted_counts(exchange.receive(bucket), prune)
    save_arrays(part_of(folder, "counts", bucket), **{str(at): ngrams for at, ngrams in enumerate(orders, 2)})
    return totals_of(orders, words)


def _interpolate(folder: Path, exchanges: list[Exchange], bucket: int) -> Array:
    smoothing = Smoothing(*load_arrays(folder / "smoothing", Smoothing._fields))
    orders = load_arrays(part_of(folder, "counts", bucket), map(str, range(2, len(smoothing.discounts) + 1)))
    *entries, word_backoffs = interpolate(orders, smoothing)
    for exchange, records in zip(exchanges, entries, strict=True):
        exchange.send(bucket, records, sections_of(records["key"], exchange.receivers))
    return word_backoffs


def _build(folder: Path, probabilities: Exchange, backoffs: Exchange, number: int) -> int:
    section = table_section(probabilities.receive(number), backoffs.receive(number), probabilities.receivers)
    save_arrays(part_of(folder, "sections", number), **section)
    return len(section["first_words"])


def estimate(
    spark: Spark,
    folder: Path,
    text: Callable[[int], Sentences],
    shards: int,
    words: int,
    order: int,
    prune: list[int],
) -> dict[str, Any]:
    """`text` reads a shard, and `words` is the vocabulary's size."""
    windows, *entries = (
        Exchange(folder / name, shards, shards) for name in ("windows", "probabilities", "backoffs")
    )
    spark.map(_share_out, range(shards), text, order, windows)
    smoothing = smoothing_of(spark.sum(_count, range(shards), folder, windows, prune, words))
    windows.discard()
    save_arrays(folder / "smoothing", **smoothing._asdict())
    word_backoffs = np.concatenate(spark.map(_interpolate, range(shards), folder, entries))
    shutil.rmtree(folder / "counts")
    save_arrays(folder / "unigrams", unigrams=unigram_entries(smoothing, word_backoffs))
    sizes = spark.map(_build, range(shards), folder, *entries)
    for exchange in entries:
        exchange.discard()
    return {"sections": shards, "ngrams": sum(sizes), "fallback_orders": smoothing.fallback_orders.tolist()}


def lm(spark: Spark, folder: Path, corpus: Corpus, settings: LmSettings) -> dict[str, Any]:
    text = partial(corpus.text, column="target")
    prune = settings.pruning_for(corpus.before(len(corpus.shards), "target"))
    return estimate(
        spark, folder, text, len(corpus.shards), len(corpus.vocabulary("target")), settings.order, prune
    )


def join_language_model(folder: Path, sections: int, out: Path) -> None:
    parts = [part_of(folder, "sections", section) for section in range(sections)]
    shutil.copytree(folder / "unigrams", out)
    join_arrays(parts, "first_words", out)
    np.save(out / "bounds.npy", join_arrays(parts, "slots", out))


def warn_of_fallback(estimated: Stage) -> None:
    if orders := estimated.summary["fallback_orders"]:
        log.warning(
            f"Too little text to estimate the discounts of n-gram orders {orders}: used fallback discounts."
        )

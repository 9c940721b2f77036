"""Stage 5: the pooled language model, in four jobs: share out, count, interpolate, build the table."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.lm.counting import (
    Totals,
    adjusted_counts,
    counts_of_counts,
    part_of_window,
    parts_of_buckets,
    totals_of,
    windows_of,
    with_bigrams,
)
from topicmt.lm.kneser_ney import Smoothing, interpolate, smoothing_of, table_section, unigram_entries
from topicmt.native.hashing import sections_of
from topicmt.native.jit import Array
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, join_parts, part_of
from topicmt.pipeline.target_text import TargetText
from topicmt.store.arrays import add_array, load_array, load_arrays, load_fields, save_arrays
from topicmt.store.locations import copy_folder, remove

log = logging.getLogger(__name__)
_MOST_WINDOWS = 6_000_000  # counted at once


def _share_out(
    text: Callable[[int], Sentences], order: int, parts: Array, exchange: Exchange, shard: int
) -> None:
    windows = windows_of(text(shard), order)
    exchange.send(shard, windows, part_of_window(windows, parts))


def _count(
    folder: Path, parts: Array, exchange: Exchange, prune: list[int], words: int, bucket: int
) -> Totals:
    bigrams, longer = None, []
    for part in range(*parts[bucket : bucket + 2]):
        orders = adjusted_counts(exchange.receive(part), prune)
        bigrams = orders[0] if bigrams is None else with_bigrams(bigrams, orders, prune)
        for order, ngrams in enumerate(orders[1:], 3):
            add_array(part_of(folder, "counts", part), str(order), ngrams)
        longer.append([counts_of_counts(ngrams["count"]) for ngrams in orders[1:]])
    assert bigrams is not None
    add_array(part_of(folder, "counts", parts[bucket]), "2", bigrams)
    totals = totals_of([bigrams], words)
    return totals._replace(counts_of_counts=np.array([*totals.counts_of_counts, *np.sum(longer, axis=0)]))


def _interpolate(folder: Path, parts: Array, exchanges: list[Exchange], bucket: int) -> Array:
    smoothing = load_fields(Smoothing, folder / "smoothing")
    own = range(*parts[bucket : bucket + 2])
    names = [str(order) for order in range(3, len(smoothing.discounts) + 1)]
    longer = (load_arrays(part_of(folder, "counts", part), names) for part in own)
    bigrams, word_backoffs = load_array(part_of(folder, "counts", own[0]), "2"), []
    for part, (*entries, of_words) in zip(own, interpolate(bigrams, longer, smoothing), strict=True):
        for exchange, records in zip(exchanges, entries, strict=True):
            exchange.send(part, records, sections_of(records["key"], exchange.receivers))
        word_backoffs.append(of_words)
    return np.concatenate(word_backoffs)


def _build(folder: Path, probabilities: Exchange, backoffs: Exchange, number: int) -> int:
    section = table_section(probabilities.receive(number), backoffs.receive(number), probabilities.receivers)
    save_arrays(part_of(folder, "sections", number), **section)
    return len(section["first_words"])


def estimate(
    spark: Spark,
    folder: Path,
    text: Callable[[int], Sentences],
    shards: int,
    word_counts: Array,
    order: int,
    prune: list[int],
    most_windows: int = _MOST_WINDOWS,
) -> dict[str, Any]:
    """`text` reads a shard. `word_counts`, by id, need only be near."""
    parts = parts_of_buckets(word_counts, shards, most_windows)
    windows = Exchange(folder / "windows", shards, int(parts[-1]))
    entries = [Exchange(folder / name, windows.receivers, shards) for name in ("probabilities", "backoffs")]
    spark.map(_share_out, range(shards), text, order, parts, windows)
    smoothing = smoothing_of(
        spark.sum(_count, range(shards), folder, parts, windows, prune, len(word_counts))
    )
    windows.discard()
    save_arrays(folder / "smoothing", **smoothing._asdict())
    word_backoffs = np.concatenate(spark.map(_interpolate, range(shards), folder, parts, entries))
    remove(folder / "counts")
    save_arrays(folder / "unigrams", unigrams=unigram_entries(smoothing, word_backoffs))
    sizes = spark.map(_build, range(shards), folder, *entries)
    for exchange in entries:
        exchange.discard()
    return {"sections": shards, "ngrams": sum(sizes), "fallback_orders": smoothing.fallback_orders.tolist()}


def lm(spark: Spark, folder: Path, text: TargetText, order: int, prune: list[int]) -> dict[str, Any]:
    return estimate(spark, folder, text.text, len(text.shards), text.vocabulary().counts, order, prune)


def join_language_model(folder: Path, sections: int, out: Path) -> None:
    copy_folder(folder / "unigrams", out)
    join_parts(folder, "sections", sections, "first_words", out)
    add_array(out, "bounds", join_parts(folder, "sections", sections, "slots", out))


def warn_of_fallback(estimated: Stage) -> None:
    if orders := estimated.summary["fallback_orders"]:
        log.warning(
            f"Too little text to estimate the discounts of n-gram orders {', '.join(map(str, orders))}: "
            "used fallback discounts."
        )

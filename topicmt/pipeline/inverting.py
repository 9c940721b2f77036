"""Building an inverted index: tasks send postings by term, and others put each term's together."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import offsets_of, order_by
from topicmt.native.jit import Array
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import join_parts, part_of
from topicmt.store.arrays import add_array, save_arrays
from topicmt.topics.retrieval import postings_of


class Inversion(NamedTuple):
    folder: Path
    shards: int
    words: int

    @property
    def _exchange(self) -> Exchange:
        return Exchange(self.folder / "exchange", self.shards, self.shards)

    def send(self, sender: int, terms: Array, units: Array, counts: Array, **scales: Array) -> None:
        """A sender numbers its own units from 0, and gives each one's scale for each similarity."""
        destinations = terms.astype(np.int64) * self.shards // self.words
        self._exchange.send(sender, postings_of(terms, units, counts), destinations)
        arrays = {name: each.astype(np.float32) for name, each in scales.items()}
        save_arrays(part_of(self.folder, "scales", sender), **arrays)

    def _collect(self, first_units: Array, section: int) -> Array:
        postings, bounds = self._exchange.receive_blocks(section)
        postings["unit"] += np.repeat(first_units[:-1], np.diff(bounds)).astype(np.uint32)
        order, offsets = order_by(postings["term"], self.words)
        arrays = {"units": postings["unit"][order], "counts": postings["count"][order]}
        save_arrays(part_of(self.folder, "postings", section), **arrays)
        return np.diff(offsets)

    def finish(self, spark: Spark, similarities: tuple[str, ...], out: Path) -> None:
        first_units, *_ = [join_parts(self.folder, "scales", self.shards, name, out) for name in similarities]
        add_array(out, "offsets", offsets_of(spark.sum(self._collect, range(self.shards), first_units)))
        self._exchange.discard()
        for name in ("units", "counts"):
            join_parts(self.folder, "postings", self.shards, name, out)

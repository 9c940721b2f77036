"""The corpus with its word links and word classes, as the models of context read it."""

from typing import NamedTuple

import numpy as np

from topicmt.align.links import Links, load_links
from topicmt.corpus.sentences import concatenated
from topicmt.features.events import Linked
from topicmt.features.network import Classes
from topicmt.native.grouping import offsets_of
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.stages import Stage
from topicmt.store.arrays import load_fields


class LinkedCorpus(NamedTuple):
    corpus: Corpus
    aligned: Stage
    classes: Stage

    def word_classes(self) -> list[Classes]:
        return [load_fields(Classes, self.classes.folder / "classes" / side) for side in SIDES]

    def read(self, shards: list[int]) -> Linked:
        source, target = (concatenated([self.corpus.text(each, side) for each in shards]) for side in SIDES)
        parts = [load_links(self.aligned.part("links", each)) for each in shards]
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        links = Links(np.concatenate([part.pairs for part in parts]), offsets_of(sizes))
        return Linked(source, target, links, *(each.of_word for each in self.word_classes()))

"""All text in the target language, as the language models and the retrieval collection read it."""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.extended_vocabulary import ExtendedVocabulary
from topicmt.corpus.sentences import Sentences
from topicmt.corpus.tables import read_column
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.jit import Array
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.stages import Stage
from topicmt.store.arrays import load_arrays


class TargetText(NamedTuple):
    """The corpus's shards, then those of any monolingual text."""

    corpus: Corpus
    mono: Stage | None = None

    @property
    def shards(self) -> range:
        return range(len(self.corpus.shards) + (self.mono.summary["shards"] if self.mono else 0))

    @property
    def words(self) -> int:
        own = self.corpus.before(len(self.corpus.shards), "target")
        return own + (self.mono.summary["words"] if self.mono else 0)

    def _of_mono(self, shard: int, *names: str) -> list[Array]:
        assert self.mono
        folder = self.mono.part("text", shard - len(self.corpus.shards))
        return list(map(np.array, load_arrays(folder, names)))

    def text(self, shard: int) -> Sentences:
        if shard in self.corpus.shards:
            return self.corpus.text(shard, "target")
        return Sentences(*self._of_mono(shard, *Sentences._fields))

    def documents(self, shard: int) -> Array:
        if shard in self.corpus.shards:
            return read_column(self.corpus.path(shard), "document")
        return self._of_mono(shard, "documents")[0]

    def vocabulary(self) -> ExtendedVocabulary:
        extra = Vocabulary.load(self.mono.folder / "mono_vocabulary") if self.mono else Vocabulary.of([])
        return ExtendedVocabulary(self.corpus.vocabulary("target"), extra)

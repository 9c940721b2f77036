"""Each stage of one run, with the stages that it needs."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from topicmt.config import Config, LmSettings, RuleSettings
from topicmt.corpus.cleaning import pair_key
from topicmt.corpus.files import CorpusFile
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.pipeline.alignment import align
from topicmt.pipeline.casing import case_pairs
from topicmt.pipeline.cluster_models import cluster_models
from topicmt.pipeline.clustering import cluster
from topicmt.pipeline.extraction import extract
from topicmt.pipeline.indexing import index
from topicmt.pipeline.ingest import Corpus, ingest
from topicmt.pipeline.language_model import lm
from topicmt.pipeline.lexicon import lexicon
from topicmt.pipeline.packaging import Built, Casing
from topicmt.pipeline.reading import checksums_of, splitters, tokenise
from topicmt.pipeline.selection import select
from topicmt.pipeline.stages import Stage, Work
from topicmt.pipeline.whole_documents import whole_documents
from topicmt.text.tokenising import Splitting
from topicmt.translate.casing import LONGEST_CASING_RULE

_CASING_LM = LmSettings(order=3)


class Inputs:
    def __init__(self, files: list[CorpusFile], documents: list[CorpusFile], reading: Reading) -> None:
        self.files, self.documents, self.reading = files, documents, reading
        self.of_files = checksums_of(files)
        self.of_documents = checksums_of(documents) if documents else {}

    def checksums(self) -> dict[str, list[str]]:
        return self.of_files | {f"documents/{name}": each for name, each in self.of_documents.items()}


@dataclass(frozen=True)
class Plan:
    work: Work
    inputs: Inputs
    config: Config
    dev: Sequence[Row] = ()  # left out of training
    reason: str = ""  # for that
    segmenter: tuple[str, ...] = ()
    test: Sequence[Row] = ()  # left out too, but not tuned on
    earlier_aligner: Stage | None = None
    earlier_topics: Path | None = None

    @property
    def _splitting(self) -> Splitting:
        return Splitting(self.config.text.consistent, self.config.text.sharing, self.segmenter)

    def tokenise(self) -> Stage:
        given = self.inputs.files, self.inputs.of_files, self.inputs.reading
        return self.work.run(tokenise, *given, self.config.corpus, self._splitting)

    @cached_property
    def corpus(self) -> Corpus:
        source, target = splitters(self.inputs.reading, self._splitting)
        excluded = sorted(
            {pair_key(source(row.source), target(row.target)) for row in (*self.dev, *self.test)}
        )
        settings = self.config.corpus.shard_pairs, self.config.text.casing != "first-word"
        return Corpus(self.work.run(ingest, self.tokenise(), excluded, self.reason, *settings)).checked()

    def ingest(self) -> Stage:
        return self.corpus.stage

    def cluster(self) -> Stage:
        corpus, whole, given = self.corpus, None, self.inputs
        if given.documents:
            whole = self.work.run(
                whole_documents, given.documents, given.of_documents, given.reading, self._splitting
            )
        return self.work.run(cluster, corpus, whole, self.config.topics, self.earlier_topics)

    def align(self) -> Stage:
        return self.work.run(align, self.corpus, self.config.align, self.earlier_aligner)

    def lexicon(self) -> Stage:
        return self.work.run(lexicon, self.corpus, self.cluster(), self.align())

    def _extract(self, corpus: Corpus, aligned: Stage, settings: RuleSettings) -> Stage:
        counted = self.work.run(lexicon, corpus, self.cluster(), aligned)
        return self.work.run(extract, corpus, self.cluster(), aligned, counted, settings)

    def extract(self) -> Stage:
        return self._extract(self.corpus, self.align(), self.config.rules)

    def lm(self) -> Stage:
        return self.work.run(lm, self.corpus, self.config.lm)

    def _aligned_alone(self, number: int) -> tuple[Corpus, Stage]:
        own = Corpus(self.work.run(select, self.corpus, self.cluster(), number))
        return own, self._extract(own, self.work.run(align, own, self.config.align), self.config.rules)

    def _casing(self) -> Casing | None:
        if self.config.text.casing == "first-word":
            return None
        pairs = Corpus(self.work.run(case_pairs, self.corpus))
        settings = RuleSettings(max_length=1 if self.config.text.casing == "lm" else LONGEST_CASING_RULE)
        return Casing(
            pairs, self._extract(pairs, pairs.stage, settings), self.work.run(lm, pairs, _CASING_LM)
        )

    def everything(self) -> Built:
        corpus = self.corpus
        # Beside the aligner, these keep the executors busy while the driver works between its jobs.
        with ThreadPoolExecutor(2) as threads:
            beside = (
                threads.submit(lambda: self.work.run(index, corpus, self.cluster())),
                threads.submit(self.lm),
            )
            self.align()
            indexed, pooled_lm = (each.result() for each in beside)
        clustered, counted, rules = self.cluster(), self.lexicon(), self.extract()
        alone = clustered.summary["clusters"] if self.config.adapt.alignment == "own" else []
        return Built(
            corpus,
            clustered,
            self.align(),
            counted,
            rules,
            pooled_lm,
            self.work.run(cluster_models, corpus, clustered, counted, rules),
            indexed,
            {number: self._aligned_alone(number) for number, each in enumerate(alone) if each["pairs"]},
            self._casing(),
            self.segmenter,
        )

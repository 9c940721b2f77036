"""Each stage of one run, with the stages that it needs."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from topicmt.config import Config, LmSettings, RuleSettings
from topicmt.corpus.cleaning import pair_key
from topicmt.corpus.formats.rows import Row
from topicmt.pipeline.alignment import align
from topicmt.pipeline.casing import case_pairs
from topicmt.pipeline.cluster_models import cluster_models
from topicmt.pipeline.clustering import cluster
from topicmt.pipeline.collection import collection
from topicmt.pipeline.context_models import context_models
from topicmt.pipeline.dependency_model import dependency_lm
from topicmt.pipeline.extraction import extract
from topicmt.pipeline.indexing import index
from topicmt.pipeline.ingest import Corpus, ingest
from topicmt.pipeline.inputs import Inputs
from topicmt.pipeline.language_model import lm
from topicmt.pipeline.lexicon import lexicon
from topicmt.pipeline.linked import LinkedCorpus
from topicmt.pipeline.monolingual import ingest_mono, tokenise_mono
from topicmt.pipeline.networks import networks
from topicmt.pipeline.packaging import Built, Casing, Extras
from topicmt.pipeline.parsing import join_parses, parse
from topicmt.pipeline.reading import splitters, tokenise
from topicmt.pipeline.selection import select
from topicmt.pipeline.stages import Stage, Work
from topicmt.pipeline.target_text import TargetText
from topicmt.pipeline.unseen import Unseen, unseen_in
from topicmt.pipeline.whole_documents import whole_documents
from topicmt.pipeline.word_classes import word_classes
from topicmt.text.languages import checked_language
from topicmt.text.tokenising import Splitting
from topicmt.translate.casing import LONGEST_CASING_RULE

_TRIGRAMS = LmSettings(order=3)


@dataclass(frozen=True)
class Plan:
    work: Work
    inputs: Inputs
    config: Config
    dev: Sequence[Row] = ()  # left out of training
    reason: str = ""  # for that
    segmenter: tuple[str, ...] = ()
    test: Sequence[Row] = ()  # left out too, but not tuned on
    hidden: Sequence[Row] = ()  # kept only out of the monolingual text and the retrieval collection
    earlier_aligner: Stage | None = None
    earlier_topics: Path | None = None

    @property
    def _splitting(self) -> Splitting:
        return Splitting(self.config.text.consistent, self.config.text.sharing, self.segmenter)

    def tokenise(self) -> Stage:
        given = self.inputs.files.corpus, self.inputs.of["corpus"], self.inputs.reading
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
        if given.files.documents:
            whole = self.work.run(
                whole_documents, given.files.documents, given.of["documents"], given.reading, self._splitting
            )
        return self.work.run(cluster, corpus, whole, self.config.topics, self.earlier_topics)

    def align(self) -> Stage:
        return self.work.run(align, self.corpus, self.config.align, self.earlier_aligner)

    def lexicon(self) -> Stage:
        return self.work.run(lexicon, self.corpus, self.cluster(), self.align())

    def _parsed(self, corpus: Corpus) -> Stage:
        given = self.inputs
        if files := [file.paths[0] for file in given.files.parses]:
            return self.work.run(join_parses, corpus, files, given.of["parses"], given.reading.encoding)
        return self.work.run(parse, corpus, self.config.syntax.parser, checked_language(given.reading.target))

    def _dependency_lm(self) -> Stage | None:
        is_needed = self.config.rules.grammar == "dependency"
        return self.work.run(dependency_lm, self.corpus, self._parsed(self.corpus)) if is_needed else None

    def _extract(self, corpus: Corpus, aligned: Stage, settings: RuleSettings) -> Stage:
        counted = self.work.run(lexicon, corpus, self.cluster(), aligned)
        parsed = self._parsed(corpus) if settings.grammar == "dependency" else None
        return self.work.run(extract, corpus, self.cluster(), aligned, counted, settings, parsed)

    def extract(self) -> Stage:
        return self._extract(self.corpus, self.align(), self.config.rules)

    @cached_property
    def _unseen(self) -> Unseen:
        return unseen_in(
            [*self.dev, *self.test, *self.hidden], splitters(self.inputs.reading, self._splitting)[1]
        )

    @cached_property
    def target_text(self) -> TargetText:
        given, text = self.inputs, self.config.text
        if not given.files.mono:
            return TargetText(self.corpus)
        reading = given.files.mono, given.of["mono"], given.reading, self._splitting.of_target()
        tokenised = self.work.run(tokenise_mono, *reading, self._unseen)
        mono = self.work.run(ingest_mono, self.corpus, tokenised, text.sharing, text.casing != "first-word")
        return TargetText(self.corpus, mono)

    def _lm(self, text: TargetText, settings: LmSettings, order: int | None = None) -> Stage:
        return self.work.run(
            lm, text, min(order or settings.order, settings.order), settings.pruning_for(text.words)
        )

    def lm(self) -> Stage:
        return self._lm(self.target_text, self.config.lm)

    def _word_classes(self) -> Stage:
        return self.work.run(word_classes, self.corpus)

    def _of_target_text(self) -> tuple[Stage, Extras]:
        """The search's LM, and the extras that need no word links."""
        text, config = self.target_text, self.config
        searched, full = self._lm(text, config.lm, config.lm.search_order), self.lm()
        unit, unseen = config.bias.unit_for(bool(text.mono)), self._unseen.documents
        needs_classes = config.context.models() or config.networks.names() or config.features.sparse
        return searched, Extras(
            mono=text.mono,
            full_lm=None if full == searched else full,
            parallel_lm=self._lm(TargetText(self.corpus), _TRIGRAMS) if text.mono else None,
            collection=None if unit == "none" else self.work.run(collection, text, unit, unseen),
            classes=self._word_classes() if needs_classes else None,
            dependency_lm=self._dependency_lm(),
            kenlm=next((file.paths[0] for file in self.inputs.files.kenlm), None),
        )

    def _linked(self) -> LinkedCorpus:
        return LinkedCorpus(self.corpus, self.align(), self._word_classes())

    def _context_models(self) -> Stage | None:
        models, equation = self.config.context.models(), self.config.context.equation
        return self.work.run(context_models, self._linked(), models, equation) if models else None

    def _networks(self) -> Stage | None:
        settings = self.config.networks
        return self.work.run(networks, self._linked(), settings) if settings.names() else None

    def _rnn(self) -> Stage | None:
        if not self.config.rnn.enabled:
            return None
        from topicmt.pipeline.recurrent_model import rnn  # needs an extra

        return self.work.run(rnn, self.target_text, self.config.rnn.model_copy(update={"share": None}))

    def _aligned_alone(self, number: int) -> tuple[Corpus, Stage]:
        own = Corpus(self.work.run(select, self.corpus, self.cluster(), number))
        return own, self._extract(own, self.work.run(align, own, self.config.align), self.config.rules)

    def _casing(self) -> Casing | None:
        if self.config.text.casing == "first-word":
            return None
        pairs = Corpus(self.work.run(case_pairs, self.corpus))
        settings = RuleSettings(max_length=1 if self.config.text.casing == "lm" else LONGEST_CASING_RULE)
        return Casing(
            pairs, self._extract(pairs, pairs.stage, settings), self._lm(TargetText(pairs), _TRIGRAMS)
        )

    def everything(self) -> Built:
        corpus = self.corpus
        # Beside the aligner, these keep the executors busy while the driver works between its jobs.
        with ThreadPoolExecutor(2) as threads:
            beside = (
                threads.submit(lambda: self.work.run(index, corpus, self.cluster())),
                threads.submit(self._of_target_text),
            )
            self.align()
            indexed, (pooled_lm, extras) = beside[0].result(), beside[1].result()
            learnt, context = threads.submit(self._networks), threads.submit(self._context_models)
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
            extras._replace(context=context.result(), networks=learnt.result(), rnn=self._rnn()),
        )

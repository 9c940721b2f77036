"""Decoding a sentence in one of the modes: with the pooled model, one cluster's, or a mixture."""

from functools import partial
from typing import NamedTuple

import numpy as np

from topicmt.features.names import RESCORING_FEATURES, SPARSE
from topicmt.features.options import Options
from topicmt.features.sparse import sparse_weights
from topicmt.features.topic_lm import add_topic_lm, topic_model
from topicmt.features.topic_rules import Mixture, add_topic_features, keep_cluster
from topicmt.native.jit import Array
from topicmt.search.decoder import Decoder, Scorers
from topicmt.search.derivations import Derivations
from topicmt.topics.inference import MIXED_CLUSTERS, NO_TOPICS, Ranked, Topics
from topicmt.topics.passages import DOCUMENT
from topicmt.translate.model import Model
from topicmt.translate.sentence import Sentence


def scorers_of_cluster(model: Model, number: int) -> Scorers:
    """A cluster's own translation model, with the pooled language model."""
    cluster = model.clusters[number]

    def score_rules(words: Array, matches: Array, options: Options) -> int:
        model.scorers.score_rules(words, matches, options)
        return keep_cluster(model.statistics, model.lexicon, cluster.rules, cluster.lexicon, words, options)

    return cluster.own or model.scorers._replace(score_rules=score_rules)


class Shared(NamedTuple):
    """What the sentences of one document retrieve together."""

    documents: Ranked | None = None
    related: Ranked | None = None


ALONE = Shared()


class Adapter:
    """Safe to call from several threads."""

    def __init__(self, model: Model, mode: str, weights: dict[str, float], beam: int | None = None) -> None:
        self._model, self._mode = model, mode
        self.features = list(model.starting_weights(mode))
        searched = [name for name in self.features if name not in RESCORING_FEATURES]
        self._columns = {name: column for column, name in enumerate(searched)}
        self._decoder = Decoder(np.array([weights[name] for name in searched]), model.limits(beam))
        self._rescoring = np.array([weights[name] for name in self.features[len(searched) :]])
        self._collection = model.extras.collection if model.extras and mode == "mix" else None
        self._sparse = None
        if model.extras and SPARSE in self._columns and len(weights) > len(self.features):
            self._sparse = sparse_weights(*model.extras.sparse_names.keyed(weights))

    def context(self, sentences: list[Sentence]) -> Shared:
        if self._mode == "none":
            return ALONE
        queries, related = [each.query() for each in sentences], None
        if self._collection and self._collection.unit == DOCUMENT:
            copies = [each.own_ids[: len(each.words)] for each in sentences]
            related = self._collection.search(np.concatenate(queries), np.concatenate(copies))
        return Shared(self._model.finder.context(queries), related)

    def topics(self, sentence: Sentence, context: Shared = ALONE) -> Topics:
        if self._mode == "none":
            return NO_TOPICS
        finder, query = self._model.finder, sentence.query()
        if self._mode == "cluster":
            return finder.vote(query, context.documents)
        shared = np.where(sentence.input.demands.places["is_shared"], sentence.words, query)
        topics = finder.weigh(query, shared, context.documents)
        if not self._collection:
            return topics
        related = context.related or self._collection.search(query, sentence.own_ids[: len(query)])
        return topics._replace(related=related)

    def _mixed(self, topics: Topics, words: int) -> Scorers:
        model, weights = self._model, topics.clusters.weights
        clusters = [
            model.clusters[number]
            for number in (topics.clusters.ids.tolist() * MIXED_CLUSTERS)[:MIXED_CLUSTERS]
        ]
        mixture = Mixture(
            weights, tuple(each.rules for each in clusters), tuple(each.lexicon for each in clusters)
        )

        def score_rules(words: Array, matches: Array, options: Options) -> int:
            count = model.scorers.score_rules(words, matches, options)
            add_topic_features(model.scorers.table, model.lexicon, mixture, words, matches, options)
            return count

        lms = tuple(each.lm for each in clusters)
        topic_lm = topic_model(model.scorers.lm, weights, lms, model.target_text, topics.neighbours, words)
        joints = model.scorers.joints._replace(neighbours=topic_lm.neighbours)
        refiners = (partial(add_topic_lm, topic_lm),)
        return model.scorers._replace(score_rules=score_rules, joints=joints, refiners=refiners)

    def scorers(self, sentence: Sentence, topics: Topics) -> Scorers:
        if len(topics.clusters.ids) == 0:
            scorers = self._model.scorers
        elif self._mode == "cluster":
            scorers = scorers_of_cluster(self._model, int(topics.clusters.ids[0]))
        else:
            scorers = self._mixed(topics, len(sentence.words))
        if not self._model.extras:
            return scorers
        return self._model.extras.added_to(
            scorers, self._columns, sentence.words, topics.related, self._sparse
        )

    def search(self, sentence: Sentence, topics: Topics, nbest: int = 1) -> tuple[Derivations, Options]:
        return self._decoder.decode(self.scorers(sentence, topics), sentence.input, nbest)

    def rescoring_features(self, sentence: Sentence, found: Derivations, options: Options) -> Array:
        assert self._model.rescorer
        places = found.places(options)
        return self._model.rescorer.features(
            found,
            places.mapped(options.words),
            lambda row: sentence.spelt(options, places.select(np.array([row])).words),
        )

    def decode(self, sentence: Sentence, topics: Topics, nbest: int = 1) -> tuple[Derivations, Options]:
        """The search, and then any rescoring."""
        if not self._model.rescorer:
            return self.search(sentence, topics, nbest)
        found, options = self.search(sentence, topics, max(nbest, self._model.rescorer.nbest))
        added = self.rescoring_features(sentence, found, options)
        scores, features = found.scores + added @ self._rescoring, np.hstack([found.features, added])
        best = np.argsort(-scores, kind="stable")[:nbest]
        return found._replace(scores=scores, features=features).select(best), options

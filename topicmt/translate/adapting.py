"""Decoding a sentence in one of the modes: with the pooled model, one cluster's, or a mixture."""

import numpy as np

from topicmt.features.options import Options
from topicmt.features.topic_lm import topic_model
from topicmt.features.topic_rules import Mixture, add_topic_features, keep_cluster
from topicmt.native.jit import Array
from topicmt.search.decoder import Decoder, Scorers
from topicmt.search.nbest import Derivations
from topicmt.topics.inference import MIXED_CLUSTERS, NO_TOPICS, Ranked, Topics
from topicmt.translate.model import Model
from topicmt.translate.sentence import Sentence


def scorers_of_cluster(model: Model, number: int) -> Scorers:
    """A cluster's own translation model, with the pooled language model."""
    cluster = model.clusters[number]

    def score_rules(words: Array, matches: Array, options: Options) -> int:
        model.scorers.score_rules(words, matches, options)
        return keep_cluster(model.statistics, model.lexicon, cluster.rules, cluster.lexicon, words, options)

    return cluster.own or model.scorers._replace(score_rules=score_rules)


class Adapter:
    """Safe to call from several threads."""

    def __init__(self, model: Model, mode: str, weights: Array, beam: int | None = None) -> None:
        self._model, self._mode = model, mode
        self._decoder = Decoder(weights, model.limits(beam))

    def context(self, sentences: list[Sentence]) -> Ranked | None:
        """What the sentences of one document share."""
        return (
            None if self._mode == "none" else self._model.finder.context([each.query() for each in sentences])
        )

    def topics(self, sentence: Sentence, context: Ranked | None = None) -> Topics:
        if self._mode == "none":
            return NO_TOPICS
        finder, query = self._model.finder, sentence.query()
        if self._mode == "cluster":
            return finder.vote(query, context)
        return finder.weigh(
            query, np.where(sentence.input.demands.places["is_shared"], sentence.words, query), context
        )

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
        return model.scorers._replace(score_rules=score_rules, topic_lm=topic_lm)

    def scorers(self, sentence: Sentence, topics: Topics) -> Scorers:
        if len(topics.clusters.ids) == 0:
            return self._model.scorers
        if self._mode == "cluster":
            return scorers_of_cluster(self._model, int(topics.clusters.ids[0]))
        return self._mixed(topics, len(sentence.words))

    def decode(self, sentence: Sentence, topics: Topics, nbest: int = 1) -> tuple[Derivations, Options]:
        return self._decoder.decode(self.scorers(sentence, topics), sentence.input, nbest)

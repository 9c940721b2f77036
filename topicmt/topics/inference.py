"""An input's topics, from the training documents and sentences that it retrieves."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.native.jit import Array
from topicmt.store.arrays import load_array, load_arrays
from topicmt.topics.neighbours import similarities
from topicmt.topics.retrieval import Index

MIXED_CLUSTERS = 2  # a third adds time and nothing else
# The postings that a search may read. Soft weights hardly depend on the commoner words.
_THOROUGH, _QUICK_DOCUMENTS, _QUICK_PAIRS = 5_000_000, 3000, 7000
_SOFT_VOTERS, _VOTE_POWER = 20, 3
_CANDIDATES_PER_NEIGHBOUR = 3
# In a document, neighbours are sought further, and those from the documents that it retrieves are favoured.
_MORE_IN_CONTEXT, _THOROUGH_PAIRS, _CONTEXT_BONUS = 5, 30_000, 1.0
_NOTHING = np.empty(0, np.int64), np.empty(0)


class Ranked(NamedTuple):
    """Best first."""

    ids: Array
    weights: Array


class Topics(NamedTuple):
    clusters: Ranked  # weights that sum to 1, or none at all
    documents: Ranked
    neighbours: Ranked  # sentence pairs, with their similarities
    related: Ranked = Ranked(*_NOTHING)  # sentences of the target-language collection, for the bias LM


NO_TOPICS = Topics(*[Ranked(*_NOTHING)] * 3)


def _top(values: Array, count: int) -> Array:
    """The rows of the largest values that are not 0, best first."""
    return (-values).argsort(kind="stable")[: min(count, np.count_nonzero(values))]


class TopicFinder:
    def __init__(self, pooled: Path, word_counts: Array, has_pairs: Array, settings: dict[str, Any]) -> None:
        folder = pooled / "retrieval"
        self._has_pairs = has_pairs  # by cluster: one of whole documents may have none
        self._settings = settings
        self._terms, self._document_of_pair = load_arrays(folder, ("terms", "document_of_pair"))
        self._cluster_of_document = load_array(pooled / "topics", "clusters")
        self._documents = Index(folder / "documents", settings["similarity"])
        self._pairs = Index(folder / "pairs", "cosine")
        self._source_text = Sentences(
            load_array(pooled / "rules", "source_text"), load_array(folder, "source_offsets")
        )
        self._information = np.log((word_counts.sum() + 2) / (word_counts + 1)).astype(np.float32)

    def _query(self, words: Array) -> Array:
        terms = self._terms[words]
        terms.sort()
        return terms

    def context(self, sentences: list[Array]) -> Ranked:
        """What a whole input document retrieves, for each of its sentences to use."""
        return Ranked(
            *self._documents.search(
                self._query(np.concatenate(sentences)), max(_SOFT_VOTERS, self._settings["voters"]), _THOROUGH
            )
        )

    def vote(self, words: Array, context: Ranked | None) -> Topics:
        """Ito et al., section 3: the cluster that most of the best documents are in.

        A tie goes to the cluster of the best document among them. With none retrieved, there is no cluster.
        """
        ids, scores = context or self._documents.search(
            self._query(words), self._settings["voters"], _THOROUGH
        )
        documents = Ranked(ids[: self._settings["voters"]], scores[: self._settings["voters"]])
        clusters = self._cluster_of_document[documents.ids]
        clusters = clusters[self._has_pairs[clusters]]
        if len(clusters) == 0:
            return NO_TOPICS
        winner = clusters[np.bincount(clusters)[clusters].argmax()]
        return Topics(Ranked(np.array([winner]), np.ones(1)), documents, NO_TOPICS.neighbours)

    def _soft_votes(self, documents: Ranked) -> Array:
        """By cluster, summing to 1 unless nothing was retrieved."""
        votes = documents.weights**_VOTE_POWER
        return np.bincount(
            self._cluster_of_document[documents.ids], votes / votes.sum(), len(self._has_pairs)
        )

    def weigh(self, words: Array, shared: Array, context: Ranked | None) -> Topics:
        """Soft weights: the documents that the sentence and its context retrieve vote by their scores.

        `shared` are the same words with their common tokens, as the training text has them.
        """
        query = self._query(words)
        documents = Ranked(*self._documents.search(query, _SOFT_VOTERS, _QUICK_DOCUMENTS))
        votes = self._soft_votes(documents)
        if context is not None:
            votes = votes + self._soft_votes(context)
        ids = _top(votes * self._has_pairs, MIXED_CLUSTERS)
        clusters, wanted = Ranked(ids, votes[ids] / votes[ids].sum()), self._settings["neighbours"]
        if wanted == 0:
            return Topics(clusters, documents, NO_TOPICS.neighbours)
        candidates = _CANDIDATES_PER_NEIGHBOUR * wanted
        if context is None:
            pairs, favour = self._pairs.search(query, candidates, _QUICK_PAIRS)[0], np.ones(1)
        else:
            pairs, scores = self._pairs.search(query, _MORE_IN_CONTEXT * candidates, _THOROUGH_PAIRS)
            favour = 1 + _CONTEXT_BONUS * (self._document_of_pair[pairs, None] == context.ids).any(axis=1)
            rows = _top(scores * favour, candidates)
            pairs, favour = pairs[rows], favour[rows]
        likeness = similarities(shared, self._source_text, pairs, self._information)
        rows = _top(likeness * favour, wanted)
        rows = rows[_top(likeness[rows], wanted)]
        return Topics(clusters, documents, Ranked(pairs[rows], likeness[rows]))

import numpy as np

from topicmt.corpus.sentences import sentences_from
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.topics.bisection import assign, bisect, document_vectors
from topicmt.topics.documents import bags_of, content_weights, count_terms, term_of_word


def vectors_of(documents):
    bags = bags_of(
        count_terms(sentences_from(documents), np.arange(len(documents), dtype=np.uint64), np.arange(200))
    )
    return document_vectors(bags, content_weights(np.bincount(bags.terms, minlength=200), len(documents)))


def test_planted_topics_are_found_through_shared_noise():
    random = np.random.default_rng(0)
    topics = np.arange(150) % 5
    documents = [[*random.integers(20, 40, 12) + 20 * topic, *random.integers(3, 20, 30)] for topic in topics]
    vectors = vectors_of(documents)
    clusters = assign(vectors, bisect(vectors, 5))
    assert len(set(clusters)) == len(set(zip(clusters, topics, strict=True))) == 5


def test_like_documents_give_fewer_clusters_than_wanted():
    vectors = vectors_of([[3, 4], [3, 4], [5, 6], []])
    assert len(bisect(vectors, 10).parents) + 1 == 2


def test_terms_ignore_case_and_leave_out_numerals_and_punctuation():
    vocabulary = Vocabulary.of([",", "12a", "Blade", "blade"], np.array([9, 9, 1, 5]))
    assert term_of_word(vocabulary)[3:].tolist() == [-1, -1, 6, 6]

"""Documents as bags of content words."""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.extended_vocabulary import ExtendedVocabulary
from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.grouping import group, offsets_of, records
from topicmt.native.jit import Array

TERM_COUNT = np.dtype([("document", "u8"), ("term", "i4"), ("count", "i4")])
PAIRS_TERM = UNKNOWN  # counts a document's sentence pairs, so that one without content words has a bag too
_MAX_TERMS = 50_000
_MIN_DOCUMENTS_TO_JUDGE = 10


class Bags(NamedTuple):
    keys: Array  # of the documents, sorted
    offsets: Array
    terms: Array  # source word ids, sorted within a bag
    counts: Array


def term_of_word(vocabulary: Vocabulary | ExtendedVocabulary) -> Array:
    """For each word, one word that stands for all its casings; -1 for numerals and punctuation."""
    terms: dict[str, int] = {}
    words = vocabulary.words()
    for word_id in np.argsort(-vocabulary.counts, kind="stable").tolist():
        if words[word_id][:1].isalpha():
            terms.setdefault(words[word_id].lower(), word_id)
    return np.array([terms.get(word.lower(), -1) for word in words], np.int32)


def summed_term_counts(documents: Array, terms: Array, counts: Array) -> Array:
    cells = group(documents, terms)
    rows = cells.first_row
    return records(TERM_COUNT, document=documents[rows], term=terms[rows], count=cells.sums(counts))


def count_terms(source: Sentences, documents: Array, terms_of_words: Array) -> Array:
    terms = terms_of_words[source.words]
    owners = np.concatenate([documents, np.repeat(documents, source.lengths())[terms >= 0]])
    terms = np.concatenate([np.full(len(documents), PAIRS_TERM), terms[terms >= 0]])
    return summed_term_counts(owners, terms, np.ones(len(terms)))


def bags_of(term_counts: Array) -> Bags:
    summed = summed_term_counts(*(term_counts[name] for name in ("document", "term", "count")))
    keys, rows = np.unique(summed["document"], return_inverse=True)
    summed = summed.take(np.argsort(rows << 32 | summed["term"]))
    return Bags(keys, offsets_of(np.bincount(rows)), summed["term"].copy(), summed["count"].copy())


def named(keys: Array, names: list[str]) -> dict[str, Array]:
    encoded = [name.encode() for name in names]
    lengths = np.array(list(map(len, encoded)), np.int64)
    return {
        "name_keys": keys,
        "name_lengths": lengths,
        "name_text": np.frombuffer(b"".join(encoded), np.uint8),
    }


def is_too_common(document_frequencies: Array, documents: int) -> Array:
    """Words that most documents have say nothing of a topic."""
    return (document_frequencies > documents / 2) & (documents >= _MIN_DOCUMENTS_TO_JUDGE)


def inverse_frequencies(frequencies: Array | int, units: int) -> Array:
    return np.log((units + 1) / np.maximum(frequencies, 1))


def content_weights(document_frequencies: Array, documents: int) -> Array:
    """Inverse document frequency, or 0 for a word that most documents have or that none shares."""
    frequencies = document_frequencies.copy()
    frequencies[PAIRS_TERM] = 0
    if documents >= _MIN_DOCUMENTS_TO_JUDGE:
        frequencies[is_too_common(frequencies, documents) | (frequencies < 2)] = 0
    frequencies[np.argsort(-frequencies, kind="stable")[_MAX_TERMS:]] = 0
    return np.where(frequencies > 0, inverse_frequencies(frequencies, documents), 0)

"""The words that the aligner sees: lower-cased, rare ones cut to a stem, and numbered by frequency."""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.encoding import ids_in, ranked
from topicmt.corpus.sentences import FIRST_WORD, UNKNOWN
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.jit import Array
from topicmt.text.normalising import fold_width

_STEM_LETTERS = 5
_RARE_BELOW = 100


class Forms(NamedTuple):
    vocabulary: Vocabulary
    rank: Array  # of each id, by falling frequency, so that the parameters most used lie together
    of_word: Array  # the rank of the form of each word of the corpus's vocabulary


def stem(form: str) -> str:
    return form[:_STEM_LETTERS] if form.isalpha() else form


def plain_form(word: str) -> str:
    return fold_width(word).lower()


def forms_of(vocabulary: Vocabulary) -> Forms:
    counts = vocabulary.counts[FIRST_WORD:]
    plain, plain_ids = ranked([plain_form(word) for word in vocabulary.words()[FIRST_WORD:]])
    frequent = np.bincount(plain_ids - FIRST_WORD, counts) >= _RARE_BELOW
    kept, kept_ids = ranked(
        [form if whole else stem(form) for form, whole in zip(plain, frequent, strict=True)]
    )
    form_ids = kept_ids[plain_ids - FIRST_WORD]
    forms = Vocabulary.of(kept, np.bincount(form_ids - FIRST_WORD, counts))
    rank = np.argsort(np.argsort(-forms.counts, kind="stable")).astype(np.int32)
    return Forms(forms, rank, rank[np.r_[[UNKNOWN] * FIRST_WORD, form_ids]])


def extended(known: Vocabulary, known_rank: Array, vocabulary: Vocabulary) -> Forms:
    """A trained aligner's forms for another text. Forms that it never saw rank after all its own."""
    old = known.words()[FIRST_WORD:]
    is_old = set(old).__contains__
    plain = map(plain_form, vocabulary.words()[FIRST_WORD:])
    forms, ids = ranked(old + [form if is_old(form) else stem(form) for form in plain])
    rank = np.full(FIRST_WORD + len(forms), -1, np.int32)
    rank[np.r_[:FIRST_WORD, ids[: len(old)]]] = known_rank
    rank[rank < 0] = np.arange(len(known_rank), len(rank))
    return Forms(Vocabulary.of(forms), rank, rank[np.r_[[UNKNOWN] * FIRST_WORD, ids[len(old) :]]])


def twins_of(source: Forms, target: Forms) -> Array:
    """For each source form, the target form that is spelt the same, or -1."""
    ids = ids_in(target.vocabulary, source.vocabulary.words())
    twins = np.empty(len(ids), np.int32)
    twins[source.rank] = np.where(ids == UNKNOWN, -1, target.rank[ids])
    return twins

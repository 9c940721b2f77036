"""The words that a language model knows: the target vocabulary's, then those only in monolingual text."""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import FIRST_WORD, UNKNOWN
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.jit import Array


class ExtendedVocabulary(NamedTuple):
    own: Vocabulary
    extra: Vocabulary

    @property
    def size(self) -> int:
        return len(self.own) + len(self.extra) - FIRST_WORD

    @property
    def counts(self) -> Array:
        return np.concatenate([self.own.counts, self.extra.counts[FIRST_WORD:]])

    def id_of(self, word: str) -> int:
        if (found := self.own.id_of(word)) != UNKNOWN:
            return found
        found = self.extra.id_of(word)
        return UNKNOWN if found == UNKNOWN else len(self.own) + found - FIRST_WORD

    def words(self) -> list[str]:
        return self.own.words() + self.extra.words()[FIRST_WORD:]

"""Features of whole translations, to choose among a search's best (Huang et al., sections 2 and 4.4)."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.errors import InputError, SetupError
from topicmt.features.options import LM, WORDS
from topicmt.lm.arpa import escape_markers
from topicmt.lm.model import LanguageModel, by_sentence, load_language_model, score_words
from topicmt.lm.recurrent import RecurrentModel
from topicmt.native.jit import Array
from topicmt.search.derivations import Derivations

FULL_LM, KENLM, RNN = "full_lm", "kenlm", "rnn"  # features, and their files in a model


def open_kenlm(path: Path) -> Any:
    try:
        import kenlm
    except ImportError:
        raise SetupError("Rescoring with a KenLM file needs an extra. Run: pip install '.[kenlm]'") from None
    settings = kenlm.Config()
    settings.show_progress, settings.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(str(path), settings)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} is neither an ARPA file nor a KenLM binary that can be read.") from error


class Rescorer:
    def __init__(
        self, pooled: Path, names: list[str], search_lm: LanguageModel, config: dict[str, Any]
    ) -> None:
        self.names, self.nbest, self._rnn_share = names, config["rescoring"]["nbest"], config["rnn"]["share"]
        self._lm = load_language_model(pooled / FULL_LM) if FULL_LM in names else search_lm
        self._kenlm = open_kenlm(pooled / KENLM) if KENLM in names else None
        self._rnn = RecurrentModel(pooled / RNN) if RNN in names else None

    def log_probabilities(self, text: Sentences) -> tuple[Array, Array]:
        """Of each sentence: by the longest n-grams, and by those interpolated with the recurrent model."""
        mixed = ngrams = score_words(self._lm, text)
        if self._rnn:
            share = self._rnn_share
            mixed = np.logaddexp(ngrams + math.log(1 - share), self._rnn.score_words(text) + math.log(share))
        return by_sentence(text, ngrams), by_sentence(text, mixed)

    def features(self, found: Derivations, text: Sentences, tokens: Callable[[int], list[str]]) -> Array:
        """`text` has the translations as the models were trained, and `tokens` gives one as it is written."""
        ngrams, mixed = self.log_probabilities(text)
        columns = {
            "rescored_lm": found.features[:, LM],
            "rescored_words": found.features[:, WORDS],
            FULL_LM: ngrams - found.features[:, LM],
            RNN: mixed - ngrams,
        }
        if self._kenlm:
            lines = (" ".join(map(escape_markers, tokens(row))) for row in range(len(ngrams)))
            columns[KENLM] = math.log(10) * np.array(list(map(self._kenlm.score, lines)))
        return np.column_stack([columns[name] for name in self.names]).astype(np.float32)

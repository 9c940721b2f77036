"""Case for lower-case output, by translating it into cased text (Huang et al., sections 3.3 and 4.5).

The casing LM alone is the same search, with one-word rules and no weight but the LM's.
"""

import numpy as np

from topicmt.corpus.sentences import UNKNOWN
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.features.demands import no_demands
from topicmt.features.options import COMMON_FEATURES, Options
from topicmt.features.rule_scores import RULE_FEATURES, RULE_FEATURES_END
from topicmt.native.grouping import ranges
from topicmt.native.jit import Array
from topicmt.search.decoder import Decoder, Input, Scorers
from topicmt.search.derivations import Derivations
from topicmt.search.space import Limits
from topicmt.search.zones import layout_of

CASING = "casing"
LONGEST_CASING_RULE = 3
# For parts of speech, words are classed by how often they have a capital: proper nouns, common nouns, ...
_CLASSES = ("function_word", "never_capital", "seldom_capital", "either", "mostly_capital", "proper", "mark")
_CAPITAL_SHARES, _FUNCTION_WORD_SHARE = (0.02, 0.2, 0.6, 0.95), 0.002
_POSITIONS = {"period": ".!?", "colon": ":;", "quote": "\"“'‘", "bracket": "([", "hyphen": "-/"}
_CONDITIONS = (
    *("first", "last", "in_title"),
    *(f"after_{name}" for name in _POSITIONS),
    *(f"{side}_{name}" for side in ("after", "is", "before") for name in _CLASSES),
)
_TITLE_WORDS, _BEAM, _OPTIONS = 6, 5, 5
_STARTING = {"lm": {"lm": 1.0}, "translation": {"lm": 0.5, "target_given_source": 0.3, "target_lexical": 0.1}}


def starting_casing_weights(method: str) -> dict[str, float]:
    names = (*COMMON_FEATURES, *RULE_FEATURES, *(f"capital_{condition}" for condition in _CONDITIONS))
    return dict.fromkeys(names, 0.0) | _STARTING[method]


def casing_classes(vocabulary: Vocabulary, lowered: Array) -> dict[str, Array]:
    """What the features need to know of each word. `lowered` gives its id in lower case."""
    words, has_capital = vocabulary.words(), lowered != np.arange(len(lowered))
    totals = np.bincount(lowered, vocabulary.counts, len(lowered))
    capitals = np.bincount(lowered, vocabulary.counts * has_capital, len(lowered))
    classes = 1 + np.searchsorted(_CAPITAL_SHARES, (capitals + 0.5) / (totals + 1))
    classes[totals > _FUNCTION_WORD_SHARE * totals.sum()] = 0
    classes[[not word[:1].isalpha() for word in words]] = len(_CLASSES) - 1
    marks = {mark: number for number, each in enumerate(_POSITIONS.values()) for mark in each}
    positions = np.array([marks.get(word, -1) for word in words], np.int8)
    return {"classes": classes.astype(np.int8), "positions": positions, "has_capital": has_capital}


class Caser:
    def __init__(self, scorers: Scorers, words: list[Array], weights: dict[str, float]) -> None:
        """`words` are the arrays of `casing_classes`."""
        self._rules, self._words = scorers, words
        self._scorers = scorers._replace(score_rules=self._score_rules)
        self._decoder = Decoder(
            np.array([*weights.values()]), Limits(_BEAM, 0, _OPTIONS, LONGEST_CASING_RULE, False)
        )

    def with_weights(self, weights: dict[str, float]) -> "Caser":
        return Caser(self._rules, self._words, weights)

    def _conditions(self, words: Array) -> Array:
        classes, positions = (np.pad(each[words], 1, constant_values=-1) for each in self._words[:2])
        places = np.arange(len(words))
        return np.column_stack(
            [
                places == 0,
                places == len(words) - 1,
                np.full(len(words), len(words) <= _TITLE_WORDS and positions[-2] != 0),
                positions[:-2, None] == np.arange(len(_POSITIONS)),
                *(classes[side : side + len(words), None] == np.arange(len(_CLASSES)) for side in range(3)),
            ]
        )

    def _score_rules(self, words: Array, matches: Array, options: Options) -> int:
        count = self._rules.score_rules(words, matches, options)
        rules = options.records
        capital = self._words[2][options.words[ranges(rules["first_word"], rules["length"])]]
        owners = np.repeat(np.arange(count), rules["length"])[capital]
        conditions = self._conditions(words)[ranges(rules["start"], rules["length"])[capital]]
        np.add.at(options.features[:, RULE_FEATURES_END:], owners, conditions)
        return count

    def decode(self, words: Array, nbest: int = 1) -> tuple[Derivations, Options]:
        known = np.where(words < len(self._words[0]), words, UNKNOWN).astype(np.int32)
        return self._decoder.decode(
            self._scorers, Input(known, no_demands(known, words), layout_of(len(words))), nbest
        )

    def cased(self, words: list[int]) -> list[int]:
        found, options = self.decode(np.array(words, np.int32))
        return options.words[found.places(options).words].tolist()

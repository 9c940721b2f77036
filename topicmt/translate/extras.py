"""The parts of a model that its settings may leave out, and what they add to a sentence's scorers."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.align.lexicon import Lexicon
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.features.context import NO_CONTEXT, add_lexical
from topicmt.features.context_models import ContextModels
from topicmt.features.dependency import dependency_model, load_dependency_lm
from topicmt.features.glosses import GLOSS_FEATURES, Glosses
from topicmt.features.glue import glue_features
from topicmt.features.interpolation import estimate_share, trigrams_of
from topicmt.features.joints import ABSENT, JOINT_FEATURES, Joints, add_within
from topicmt.features.names import SPARSE
from topicmt.features.network import Classes
from topicmt.features.order import NO_ORDER, add_pairs
from topicmt.features.sparse import Sparse, SparseNames, SparseWeights, add_sparse, filling_keys, weights_of
from topicmt.features.traits import GAP_FEATURES, TRAIT_FEATURES, add_gap_traits, add_traits
from topicmt.lm.model import load_language_model
from topicmt.lm.tallies import NO_TALLIES, tallies_of
from topicmt.native.jit import Array, read_only
from topicmt.search.chart_space import Grammar
from topicmt.search.decoder import Scorers
from topicmt.store.arrays import load_array, load_fields
from topicmt.topics.inference import Ranked
from topicmt.topics.passages import Collection

PARALLEL_LM, CLASSES, COLLECTION = "parallel_lm", "classes", "collection"
CONTEXT, NETWORKS, DEPENDENCY_LM = "context", "networks", "dependency_lm"
_RELEVANCE_POWER = 2
_FILLINGS = filling_keys()


class Extras:
    def __init__(
        self,
        pooled: Path,
        config: dict[str, Any],
        vocabularies: dict[str, Vocabulary],
        lexicon: Lexicon,
        target_offsets: Array,
    ) -> None:
        self._lexicon, self._terms = lexicon, load_array(pooled / "retrieval", "terms")
        self._target_offsets = target_offsets
        self._parallel = (
            load_language_model(pooled / PARALLEL_LM) if (pooled / PARALLEL_LM).exists() else None
        )
        self.collection = self._contexts = None
        self.has_trees = (pooled / DEPENDENCY_LM).exists()
        self._dependencies = load_dependency_lm(pooled / DEPENDENCY_LM) if self.has_trees else None
        if (pooled / COLLECTION).exists():
            self.collection = Collection(
                pooled / COLLECTION, lexicon, config["bias"]["unit"], config["bias"]["units"]
            )
        if (pooled / CLASSES).exists():
            classes = {side: load_fields(Classes, pooled / CLASSES / side) for side in vocabularies}
            self._classes = [each.of_word for each in classes.values()]
            self.sparse_names = SparseNames(vocabularies, classes)
            if (pooled / CONTEXT).exists() or (pooled / NETWORKS).exists():
                self._contexts = ContextModels(pooled / CONTEXT, pooled / NETWORKS, *classes.values())

    def sparse(self, words: Array) -> Sparse:
        return Sparse(words, self._classes[0], self._classes[1], self._lexicon)

    def added_to(
        self,
        scorers: Scorers,
        columns: dict[str, int],
        words: Array,
        related: Ranked,
        sparse: SparseWeights | None,
    ) -> Scorers:
        """`columns` are the features' places in the feature vector."""
        refiners = list(scorers.refiners)
        places = np.array([columns.get(name, ABSENT) for name in JOINT_FEATURES])
        bias = NO_TALLIES
        if self.collection and len(related.ids):
            bias = tallies_of(self.collection.text, *related, _RELEVANCE_POWER)
        trigrams = trigrams_of(scorers.lm, self._parallel, bias, len(words))
        if bias is not NO_TALLIES:
            refiners.append(partial(estimate_share, trigrams))
        context, order = self._contexts.for_sentence(words) if self._contexts else (NO_CONTEXT, NO_ORDER)
        joints = Joints(places, scorers.joints.neighbours, trigrams, context, order)
        if places.max() != ABSENT:
            refiners.append(partial(add_within, joints))
        if "context_lexical" in columns:
            refiners.append(partial(add_lexical, context, columns["context_lexical"]))
        if "word_order" in columns:
            refiners.append(partial(add_pairs, order, columns["word_order"]))
        if TRAIT_FEATURES[0] in columns:
            refiners.append(partial(add_traits, self._terms[words] >= 0, columns[TRAIT_FEATURES[0]]))
        if sparse:
            refiners.append(partial(add_sparse, self.sparse(words), sparse, columns[SPARSE]))
        grammar = None
        if GAP_FEATURES[0] in columns:
            refiners.append(partial(add_gap_traits, columns[GAP_FEATURES[0]]))
            fillings = weights_of(sparse, _FILLINGS) if sparse else np.zeros(len(_FILLINGS.words), np.float32)
            # Without trees, of the same type, so that the search is compiled once.
            lm, baselines = self._dependencies or (scorers.lm, read_only(np.float32))
            grammar = Grammar(dependency_model(lm, baselines, len(words)), fillings, glue_features(columns))
        glosses = None
        # A cluster that was aligned alone has a text of its own, without offsets.
        if GLOSS_FEATURES[0] in columns and len(scorers.table.target_text) == self._target_offsets[-1]:
            glosses = Glosses(columns[GLOSS_FEATURES[0]], self._target_offsets)
        return scorers._replace(refiners=tuple(refiners), joints=joints, grammar=grammar, glosses=glosses)

"""A stored model, opened."""

import json
from functools import cached_property, lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topicmt.align.lexicon import load_lexicon
from topicmt.corpus.common_tokens import load_common_tokens
from topicmt.corpus.extended_vocabulary import ExtendedVocabulary
from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.features.demands import NO_CHECKS, Checks
from topicmt.features.joints import no_joints
from topicmt.features.names import MIX_FEATURES, RESCORING_FEATURES
from topicmt.features.rule_scores import copy_scores, load_rule_statistics, score_rules
from topicmt.features.sparse import is_sparse
from topicmt.lm.model import LanguageModel, load_language_model
from topicmt.native.jit import Array
from topicmt.rules.matching import match_phrases
from topicmt.rules.table import ORIENTATIONS, load_rule_table
from topicmt.search.decoder import Scorers
from topicmt.search.space import Limits
from topicmt.store.arrays import load_array, load_arrays
from topicmt.store.fetching import live_model, local_copy
from topicmt.store.locations import located
from topicmt.store.manifest import (
    MANIFEST,
    MODEL,
    WEIGHTS,
    read_json,
    read_manifest,
    weights_file,
    write_json,
)
from topicmt.text.compounds import ENDINGS, Part, known_parts
from topicmt.text.languages import checked_language
from topicmt.text.tokenising import Splitting, Tokeniser, tokeniser
from topicmt.topics.cluster_counts import COUNT, COUNT_OF_CODE, ClusterCounts, load_cluster_counts
from topicmt.topics.inference import TopicFinder
from topicmt.translate.casing import CASING, Caser, starting_casing_weights
from topicmt.translate.extras import Extras
from topicmt.translate.rescoring import Rescorer

POOLED, CLUSTERS, SEGMENTER, MONO_VOCABULARY = "pooled", "clusters", "segmenter.json", "mono_vocabulary"
MODES = ("none", "cluster", "mix")
MAX_BEAM = 100_000
_LONGEST_ABBREVIATION = 5
_RAREST_PART, _REMEMBERED_COMPOUNDS = 1e-6, 1 << 16


class Cluster(NamedTuple):
    rules: ClusterCounts
    lexicon: ClusterCounts
    lm: LanguageModel
    own: Scorers | None  # the rules from aligning it on its own, if that was asked for


def cluster_folder(model: Path, number: int) -> Path:
    return model / CLUSTERS / f"{number:03}"


class Model:
    """Its arrays are memory-mapped: only what is used is read, and processes share pages.

    All are mapped on opening, so a model keeps working when a newer one is published in its place.
    """

    def __init__(self, path: str | PathLike[str], adaptation: dict[str, Any] | None = None) -> None:
        """`path` is a model's or a store's, local or on S3. `adaptation` overrides those settings."""
        self.location, self._adaptation = located(path), adaptation or {}
        # Again, if a new version was published meanwhile: the files of two must never mix.
        while True:
            self.identity = self.current_identity()
            try:
                self.origin = self.identity[0]
                self.folder = local_copy(self.origin, self)
                self._open()
            except (InputError, FileNotFoundError):
                if self.identity == self.current_identity():
                    raise
            if self.identity == self.current_identity():
                return

    def current_identity(self) -> tuple[Path, int]:
        """Changes when another model is published at this one's location."""
        origin = live_model(self.location)
        return origin, (origin / MANIFEST).stat().st_mtime_ns if (origin / MANIFEST).is_file() else 0

    def _scorers(self, folder: Path, lm: LanguageModel) -> Scorers:
        table = load_rule_table(folder)
        if self.imported:
            score, copy_orientations = (
                partial(copy_scores, table, load_array(folder, "scores")),
                np.zeros(2 * ORIENTATIONS),
            )
        else:
            statistics = load_rule_statistics(folder)
            score, copy_orientations = (
                partial(score_rules, table, statistics),
                np.log(statistics.orientation_shares),
            )
        longest = self.manifest["search"]["max_target_length"]
        return Scorers(table, score, copy_orientations, longest, lm, no_joints(lm), self._checks)

    def _open_text(self, pooled: Path) -> None:
        settings = self.manifest["config"].get("text", {})
        self.languages = checked_language(self.source), checked_language(self.target)
        self.shares: bool = settings.get("sharing", False)
        lexicon = read_json(pooled / SEGMENTER) if (pooled / SEGMENTER).exists() else ()
        self._splitting = Splitting(settings.get("consistent", True), self.shares, tuple(lexicon))
        self._checks, self.caser = NO_CHECKS, None
        self.splits_compounds = settings.get("split_compounds", False) and self.languages[0] in ENDINGS
        self.known_parts = lru_cache(_REMEMBERED_COMPOUNDS)(self._known_parts)
        if not self.imported:
            self.lexicon, self.common_tokens = (
                load_lexicon(pooled / "lexicon"),
                load_common_tokens(pooled / "words"),
            )
            self._checks = Checks(self.common_tokens.target_words, self.lexicon)
        if (pooled / CASING).exists():
            scorers = self._scorers(pooled / CASING / "rules", load_language_model(pooled / CASING / "lm"))
            words = load_arrays(pooled / CASING / "words", ("classes", "positions", "has_capital"))
            weights = self._stored_weights(starting_casing_weights(settings["casing"]), CASING)
            self.caser = Caser(scorers, words, weights)

    @cached_property
    def split_source(self) -> Tokeniser:
        return tokeniser(self.languages[0], self._splitting)

    @cached_property
    def split_target(self) -> Tokeniser:
        return tokeniser(self.languages[1], self._splitting.of_target())

    @cached_property
    def _uses(self) -> dict[str, float]:
        """Of each word that can be part of a compound. A large corpus has too many rare ones by accident."""
        totals = self.lexicon.source_totals
        common = np.flatnonzero(totals > totals.sum() * _RAREST_PART)
        return dict(
            zip(map(self.source_vocabulary.word, common.tolist()), totals[common].tolist(), strict=True)
        )

    def _known_parts(self, token: str) -> list[Part]:
        word = self.source_vocabulary.id_of(token)
        if word != UNKNOWN and (self.lexicon.source_totals[word] or self.common_tokens.in_source[word]):
            return []
        return known_parts(token, self.languages[0], self._uses_as_part)

    def _uses_as_part(self, word: str) -> float:
        """A part without a rule of its own would come out as a word that was never written."""
        if word not in self._uses:
            return 0
        ids = np.array([self.source_vocabulary.id_of(word)], np.int32)
        return self._uses[word] * bool(match_phrases(self.scorers.table, ids, 1)[1])

    def is_abbreviation(self, word: str) -> bool:
        """Whether it is short, and nearly always had a period after it in training."""
        if len(word) > _LONGEST_ABBREVIATION:
            return False
        ids = np.array([self.source_vocabulary.id_of(each) for each in (word, ".")], np.int32)
        matches = match_phrases(self.scorers.table, ids, 2)[0]
        counts = {end: count for _, _, start, end, _, count in matches.tolist() if start == 0}
        return counts.get(2, 0) >= max(3, 0.8 * counts.get(1, 0))

    def _open_cluster(self, folder: Path) -> Cluster:
        own = (
            self._scorers(folder / "own_rules", self.scorers.lm) if (folder / "own_rules").exists() else None
        )
        rules, lexicon = (load_cluster_counts(folder / name) for name in ("rules", "lexicon"))
        return Cluster(rules, lexicon, load_language_model(folder / "lm"), own)

    def _open(self) -> None:
        # Before the other files, whose presence then shows that no weights had been deleted yet.
        self._weights = {path: path.read_bytes() for path in (self.folder / WEIGHTS).glob("[!.]*.json")}
        self.manifest = read_manifest(self.folder, MODEL)
        self.source: str = self.manifest["source"]
        self.target: str = self.manifest["target"]
        self.imported: bool = self.manifest["imported"]
        self.modes = MODES[:1] if self.imported else MODES
        pooled = self.folder / POOLED
        self.source_vocabulary = Vocabulary.load(pooled / "source_vocabulary")
        self.target_vocabulary = Vocabulary.load(pooled / "target_vocabulary")
        extra = (
            Vocabulary.load(pooled / MONO_VOCABULARY)
            if (pooled / MONO_VOCABULARY).exists()
            else Vocabulary.of([])
        )
        self.lm_vocabulary = ExtendedVocabulary(self.target_vocabulary, extra)
        self._open_text(pooled)
        self.scorers = self._scorers(pooled / "rules", load_language_model(pooled / "lm"))
        self.extras: Extras | None = None
        self.rescorer: Rescorer | None = None
        if not self.imported:
            self._open_trained(pooled)

    def _open_trained(self, pooled: Path) -> None:
        config, vocabularies = (
            self.manifest["config"],
            {"source": self.source_vocabulary, "target": self.target_vocabulary},
        )
        self.target_text = Sentences(
            self.scorers.table.target_text, load_array(pooled / "retrieval", "target_offsets")
        )
        self.extras = Extras(pooled, config, vocabularies, self.lexicon, self.target_text.offsets)
        if rescoring := [name for name in self.manifest["features"] if name in RESCORING_FEATURES]:
            self.rescorer = Rescorer(pooled, rescoring, self.scorers.lm, config)
        self.statistics = load_rule_statistics(pooled / "rules")
        settings = config["adapt"] | self._adaptation
        self.clusters = [
            self._open_cluster(cluster_folder(self.folder, number))
            for number in range(self.manifest["sizes"]["clusters"])
        ]
        has_pairs = np.array([len(cluster.lexicon.entries) > 0 for cluster in self.clusters])
        self.finder = TopicFinder(pooled, self.source_vocabulary.counts, has_pairs, settings)
        self._document_keys = load_array(pooled / "topics", "keys")
        self._names = load_arrays(pooled / "topics", ("name_keys", "name_lengths", "name_text"))

    def link_counts(self, cluster: int | None = None) -> tuple[Array, Array]:
        """The keys of a lexicon's word pairs, in order, and their counts."""
        if cluster is None:
            return self.lexicon.keys, self.lexicon.counts
        own = self.clusters[cluster].lexicon
        return self.lexicon.keys[own.entries], np.rint(COUNT_OF_CODE[own.codes[:, COUNT]]).astype(np.int64)

    @cached_property
    def _name_ends(self) -> Array:
        return self._names[1].cumsum()

    def document_name(self, document: int) -> str:
        """Its doc_id, or else the file and line where it starts."""
        keys, lengths, text = self._names
        row = (keys == self._document_keys[document]).argmax()
        return text[self._name_ends[row] - lengths[row] : self._name_ends[row]].tobytes().decode()

    def checked_mode(self, mode: str | None) -> str:
        if mode is not None and mode not in self.modes:
            raise InputError(f"--adapt {mode} is not a mode of this model. It has: {', '.join(self.modes)}.")
        return mode or self.manifest["default_mode"]

    def starting_weights(self, mode: str) -> dict[str, float]:
        """By feature, in order. Only `mix` has the features of topics."""
        weights = self.manifest["features"].items()
        return {name: weight for name, weight in weights if mode == "mix" or name not in MIX_FEATURES}

    def weights(self, mode: str) -> dict[str, float]:
        """Those tuned in this mode. Failing that, those of `none`, and failing that the starting ones."""
        return self._stored_weights(self.starting_weights(mode), mode, "none")

    def _stored_weights(self, starting: dict[str, float], *names: str) -> dict[str, float]:
        """The features of `starting`, in order, then any sparse ones."""
        path = next(
            filter(self._weights.__contains__, (weights_file(self.folder, name) for name in names)), None
        )
        try:
            stored = json.loads(self._weights[path]) if path else {}
            others = stored.keys() - starting.keys() - self.manifest["features"].keys()
            is_valid = all(map(is_sparse, others)) and all(abs(value) < 1e6 for value in stored.values())
        except (AttributeError, TypeError, ValueError):
            is_valid = False
        if not is_valid:
            raise InputError(f"{path} must give a number for each of: {', '.join(starting)}.")
        return starting | {
            name: value for name, value in stored.items() if name in starting or name in others
        }

    def save_weights(self, weights: dict[str, float], mode: str) -> None:
        for folder in dict.fromkeys((self.origin, self.folder)):
            write_json(weights_file(folder, mode), weights)
        self._weights[weights_file(self.folder, mode)] = json.dumps(weights).encode()

    def limits(self, beam: int | None = None) -> Limits:
        search = self.manifest["search"]
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise InputError(f"The beam must be from 1 to {MAX_BEAM:,}, not {beam}.")
        return Limits(
            beam or search["beam"],
            search["distortion_limit"],
            search["options"],
            search["max_source_length"],
            search["hierarchical_orientation"],
            search["max_span"],
        )

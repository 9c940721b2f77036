"""A stored model, opened."""

from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topicmt.align.lexicon import load_lexicon
from topicmt.corpus.sentences import Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.features.rule_scores import TOPIC_FEATURES_START, copy_scores, load_rule_statistics, score_rules
from topicmt.features.topic_lm import unused_topic_model
from topicmt.lm.model import LanguageModel, load_language_model
from topicmt.native.jit import Array
from topicmt.rules.table import ORIENTATIONS, load_rule_table
from topicmt.search.decoder import Scorers
from topicmt.search.space import Limits
from topicmt.store.arrays import load_array, load_arrays
from topicmt.store.manifest import MODEL, read_json, read_manifest, weights_file, write_json
from topicmt.topics.cluster_counts import COUNT, COUNT_OF_CODE, ClusterCounts, load_cluster_counts
from topicmt.topics.inference import MIXED_CLUSTERS, TopicFinder

POOLED, CLUSTERS = "pooled", "clusters"
MODES = ("none", "cluster", "mix")
MAX_BEAM = 100_000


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
        """`adaptation` overrides the stored settings of that name."""
        self.folder, self._adaptation = Path(path).expanduser(), adaptation or {}
        opened = None
        # Again, if a new version was published meanwhile: the files of two must never mix.
        while opened is None or opened != self._identity():
            opened = self._identity()
            self._open()

    def _identity(self) -> int:
        return self.folder.stat().st_ino if self.folder.exists() else 0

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
        return Scorers(table, score, copy_orientations, longest, lm, unused_topic_model(lm, MIXED_CLUSTERS))

    def _open_cluster(self, folder: Path) -> Cluster:
        own = (
            self._scorers(folder / "own_rules", self.scorers.lm) if (folder / "own_rules").exists() else None
        )
        rules, lexicon = (load_cluster_counts(folder / name) for name in ("rules", "lexicon"))
        return Cluster(rules, lexicon, load_language_model(folder / "lm"), own)

    def _open(self) -> None:
        self.manifest = read_manifest(self.folder, MODEL)
        self.source: str = self.manifest["source"]
        self.target: str = self.manifest["target"]
        self.imported: bool = self.manifest["imported"]
        self.modes = MODES[:1] if self.imported else MODES
        pooled = self.folder / POOLED
        self.source_vocabulary = Vocabulary.load(pooled / "source_vocabulary")
        self.target_vocabulary = Vocabulary.load(pooled / "target_vocabulary")
        self.scorers = self._scorers(pooled / "rules", load_language_model(pooled / "lm"))
        if self.imported:
            return
        self.statistics, self.lexicon = (
            load_rule_statistics(pooled / "rules"),
            load_lexicon(pooled / "lexicon"),
        )
        self.target_text = Sentences(
            self.scorers.table.target_text, load_array(pooled / "retrieval", "target_offsets")
        )
        settings = self.manifest["config"]["adapt"] | self._adaptation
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
        weights = list(self.manifest["features"].items())
        return dict(weights if mode == "mix" or self.imported else weights[:TOPIC_FEATURES_START])

    def weights(self, mode: str) -> Array:
        """Those tuned in this mode. Failing that, those of `none`, and failing that the starting ones."""
        weights = self.starting_weights(mode)
        path = next(filter(Path.exists, (weights_file(self.folder, each) for each in (mode, "none"))), None)
        stored = read_json(path) if path else {}
        try:
            values = np.array([stored.get(name, weight) for name, weight in weights.items()], np.float64)
            is_valid = (
                values.ndim == 1
                and (np.abs(values) < 1e6).all()
                and stored.keys() <= self.manifest["features"].keys()
            )
        except (AttributeError, TypeError, ValueError):
            is_valid = False
        if not is_valid:
            raise InputError(f"{path} must give a number for each of: {', '.join(weights)}.")
        return values

    def save_weights(self, weights: dict[str, float], mode: str) -> None:
        write_json(weights_file(self.folder, mode), weights)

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
        )

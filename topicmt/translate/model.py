"""A stored model, opened."""

from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.features.rule_scores import copy_scores, load_rule_statistics, score_rules
from topicmt.lm.model import load_language_model
from topicmt.native.jit import Array
from topicmt.rules.table import ORIENTATIONS, load_rule_table
from topicmt.search.decoder import Decoder, Scorers
from topicmt.search.space import Limits
from topicmt.store.arrays import load_array
from topicmt.store.manifest import MODEL, read_json, read_manifest, weights_file, write_json

POOLED, CLUSTERS = "pooled", "clusters"
MODES = ("none",)
MAX_BEAM = 100_000


class Model:
    """Its arrays are memory-mapped: opening reads almost nothing, and processes share pages."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.folder = Path(path).expanduser()
        opened = None
        # Again, if a new version was published meanwhile: the files of two must never mix.
        while opened is None or opened != self._identity():
            opened = self._identity()
            self._open()

    def _identity(self) -> int:
        return self.folder.stat().st_ino if self.folder.exists() else 0

    def _open(self) -> None:
        self.manifest = read_manifest(self.folder, MODEL)
        self.source: str = self.manifest["source"]
        self.target: str = self.manifest["target"]
        self.features: list[str] = list(self.manifest["features"])
        self.imported: bool = self.manifest["imported"]
        pooled = self.folder / POOLED
        self.source_vocabulary = Vocabulary.load(pooled / "source_vocabulary")
        self.target_vocabulary = Vocabulary.load(pooled / "target_vocabulary")
        table = load_rule_table(pooled / "rules")
        if self.imported:
            score = partial(copy_scores, table, load_array(pooled / "rules", "scores"))
            copy_orientations = np.zeros(2 * ORIENTATIONS)
        else:
            statistics = load_rule_statistics(pooled / "rules")
            score = partial(score_rules, table, statistics)
            copy_orientations = np.log(statistics.orientation_shares)
        longest = self.manifest["search"]["max_target_length"]
        self.scorers = Scorers(table, score, copy_orientations, longest, load_language_model(pooled / "lm"))

    def checked_mode(self, mode: str | None) -> str:
        if mode is not None and mode not in MODES:
            raise InputError(f"--adapt {mode} is not a mode of this model. It has: {', '.join(MODES)}.")
        return mode or self.manifest["default_mode"]

    def weights(self, mode: str | None = None) -> Array:
        path = weights_file(self.folder, self.checked_mode(mode))
        stored = read_json(path)
        try:
            weights = np.array([stored[name] for name in self.features], np.float64)
        except (KeyError, TypeError, ValueError):
            weights = np.array([np.nan])
        if weights.ndim != 1 or not (np.abs(weights) < 1e6).all():
            raise InputError(f"{path} must give a number for each of: {', '.join(self.features)}.")
        return weights

    def save_weights(self, weights: Array, mode: str | None = None) -> None:
        named = dict(zip(self.features, weights.tolist(), strict=True))
        write_json(weights_file(self.folder, self.checked_mode(mode)), named)

    def decoder(self, weights: Array, beam: int | None = None) -> Decoder:
        search = self.manifest["search"]
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise InputError(f"The beam must be from 1 to {MAX_BEAM:,}, not {beam}.")
        limits = Limits(
            beam or search["beam"],
            search["distortion_limit"],
            search["options"],
            search["max_source_length"],
            search["hierarchical_orientation"],
        )
        return Decoder(self.scorers, weights, limits)

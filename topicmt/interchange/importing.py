"""A phrase-based Moses system as one of our models, scoring as Moses does."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicmt.corpus.encoding import ranked
from topicmt.corpus.sentences import FIRST_WORD, Sentences, concatenated, sequence_keys
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.fingerprint import file_checksum
from topicmt.interchange.arpa_reading import as_model, read_arpa
from topicmt.interchange.fields import Block, WordNumbers, lengths_of, read_blocks, words_of
from topicmt.interchange.moses_ini import MosesSystem, Reordering, read_moses_ini
from topicmt.lm.arpa import MARKERS
from topicmt.lm.model import LanguageModel, load_language_model, score_sentences
from topicmt.native.grouping import group, key_order, offsets_of, records
from topicmt.native.hashing import MULTIPLIER
from topicmt.native.jit import Array
from topicmt.rules.table import IMPORTED_RULE, ORIENTATIONS, SOURCE, source_index
from topicmt.store.arrays import save_arrays
from topicmt.store.description import Description, Search
from topicmt.store.locations import Location, local
from topicmt.store.manifest import MODEL
from topicmt.store.publishing import publishing
from topicmt.text.languages import checked_language
from topicmt.translate.model import POOLED

log = logging.getLogger(__name__)
_BEAM = 80  # finds better scores than Moses does at 400 pops
_LOWEST_SCORE = -100  # Moses's floor on a log probability
_MAX_SOURCE_LENGTH, _MAX_TARGET_LENGTH = 20, 255  # the first is Moses's own default


class _Rules(NamedTuple):
    sources: Sentences
    targets: Sentences
    scores: Array  # those of orientation, then the table's own


def _fields(block: Block, count: int) -> list[pa.Array]:
    fields = pc.split_pattern(block.lines, "|||", max_splits=count)
    block.require(lengths_of(fields) >= count, f"fewer than {count} fields parted by |||")
    return [pc.list_element(fields, at) for at in range(count)]


def _log_scores(block: Block, texts: pa.Array, count: int) -> Array:
    scores = words_of(texts)
    block.require(lengths_of(scores) == count, f"not the {count} scores that moses.ini declares")
    values = block.floats(scores.flatten(), count)
    block.require((values.min(axis=1) >= 0) & (values.max(axis=1) < np.inf), "a score is not a probability")
    with np.errstate(divide="ignore"):
        return np.log(values).clip(_LOWEST_SCORE).astype(np.float32)


def _orientation_scores(block: Block, texts: pa.Array, reordering: Reordering) -> Array:
    scores = _log_scores(block, texts, max(reordering.columns) + 1)
    return np.pad(scores, ((0, 0), (0, 1)))[:, reordering.columns]


def _read_table(system: MosesSystem, source: WordNumbers, target: WordNumbers) -> _Rules:
    count, parts = sum(name.startswith("table_") for name in system.weights), []
    for block in read_blocks(system.table):
        sources, targets, scores = _fields(block, 3)
        orientations = np.zeros((len(sources), 2 * ORIENTATIONS), np.float32)
        if system.reordering and system.reordering.path is None:
            found = pc.extract_regex(block.lines, r"\{\{LexRO (?P<scores>[^}]*)").field(0).fill_null("")
            orientations = _orientation_scores(block, found, system.reordering)
        all_scores = np.hstack([orientations, _log_scores(block, scores, count)])
        parts.append(_Rules(source.of_phrases(sources), target.of_phrases(targets), all_scores))
    if not parts:
        raise InputError(f"{system.table} has no phrase pair.")
    sources, targets, scores = zip(*parts, strict=True)
    return _Rules(concatenated(sources), concatenated(targets), np.concatenate(scores))


def _join_reordering(rules: _Rules, reordering: Reordering, source: WordNumbers, target: WordNumbers) -> None:
    """A pair that the reordering table lacks scores 0, as in Moses."""

    def pair_keys(sources: Sentences, targets: Sentences) -> Array:
        return sequence_keys(sources) * MULTIPLIER + sequence_keys(targets) * reordering.has_target

    assert reordering.path
    keys, scores = [], [np.zeros((0, 2 * ORIENTATIONS), np.float32)]
    for block in read_blocks(reordering.path):
        *sides, texts = _fields(block, 2 + reordering.has_target)
        sources = source.of_phrases(sides[0])
        keys.append(pair_keys(sources, target.of_phrases(sides[1]) if reordering.has_target else sources))
        scores.append(_orientation_scores(block, texts, reordering))
    listed = np.concatenate(scores)
    pairs = group(np.concatenate([*keys, pair_keys(rules.sources, rules.targets)]))
    rows = pairs.first_row[pairs.of_row[len(listed) :]]
    rules.scores[rows < len(listed), : 2 * ORIENTATIONS] = listed[rows[rows < len(listed)]]


def _vocabulary(numbers: WordNumbers, text: Sentences) -> tuple[Vocabulary, Array]:
    """Counts in the table stand in for those in the corpus, to say how a first word is usually cased."""
    words, ids = ranked(numbers.words())
    new_ids = np.r_[:FIRST_WORD, ids].astype(np.int32)
    counts = np.bincount(new_ids[np.delete(text.words, text.offsets[:-1])], minlength=FIRST_WORD + len(words))
    return Vocabulary.of(words, counts[FIRST_WORD:]), new_ids


def _is_usable(rules: _Rules, target: Vocabulary) -> Array:
    """Moses skips a rule with an empty target too."""
    fits = (rules.sources.lengths() <= _MAX_SOURCE_LENGTH) & (rules.targets.lengths() <= _MAX_TARGET_LENGTH)
    return fits & (rules.targets.words[rules.targets.offsets[:-1]] != target.id_of(""))


def _within_table_limit(rules: _Rules, rows: Array, system: MosesSystem, lm: LanguageModel) -> Array:
    """Those of `rows` that Moses keeps on loading: each source's best, by their scores out of context."""
    sources = group(sequence_keys(rules.sources)[rows])
    is_crowded = sources.sizes()[sources.of_row] > system.table_limit
    crowded, source = rows[is_crowded], sources.of_row[is_crowded]
    targets, weights = rules.targets.select(crowded), system.weights
    table_weights = np.array([value for name, value in weights.items() if name.startswith("table_")])
    estimates = (
        rules.scores[crowded, 2 * ORIENTATIONS :] @ table_weights + weights["words"] * targets.lengths()
    )
    order = np.lexsort((-estimates - weights["lm"] * score_sentences(lm, targets, whole=False), source))
    rank = np.arange(len(order)) - np.searchsorted(source[order], source[order])
    return np.concatenate([rows[~is_crowded], crowded[order[rank < system.table_limit]]])


def _save_rules(rules: _Rules, rows: Array, folder: Path) -> None:
    keys = sequence_keys(rules.sources)[rows]
    order = key_order(keys)
    rows, keys = rows[order], keys[order]
    firsts, targets = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]]), rules.targets.select(rows)
    slots = source_index(records(SOURCE, key=keys[firsts], first_rule=firsts), len(rows), 1)
    save_arrays(
        folder,
        slots=slots,
        bounds=offsets_of([len(slots)]),
        rules=records(IMPORTED_RULE, target_start=targets.offsets[:-1], target_length=targets.lengths()),
        rule_bounds=offsets_of([len(rows)]),
        target_text=targets.words,
        scores=rules.scores[rows],
    )


def import_model(moses_ini: Location, *, out: Location, source: str = "src", target: str = "tgt") -> Path:
    """Publish a Moses system as a model at `out`, and return that path.

    `source` and `target` are its languages, which matter only for raw text.
    """
    checked_language(source), checked_language(target)
    system, out = read_moses_ini(local(moses_ini)), local(out)
    with publishing(out, MODEL) as draft:
        source_numbers, target_numbers, pooled = WordNumbers(), WordNumbers(MARKERS), draft / POOLED
        log.info(f"Reading {system.table}")
        rules = _read_table(system, source_numbers, target_numbers)
        files = [system.table, system.lm]
        if system.reordering and system.reordering.path:
            files.append(system.reordering.path)
            log.info(f"Reading {system.reordering.path}")
            _join_reordering(rules, system.reordering, source_numbers, target_numbers)
        log.info(f"Reading {system.lm}")
        orders = read_arpa(system.lm, target_numbers)
        source_vocabulary, source_ids = _vocabulary(source_numbers, rules.sources)
        target_vocabulary, target_ids = _vocabulary(target_numbers, rules.targets)
        source_vocabulary.save(pooled / "source_vocabulary")
        target_vocabulary.save(pooled / "target_vocabulary")
        save_arrays(pooled / "lm", **as_model(orders, target_ids, len(target_vocabulary), system.lm))

        rules = _Rules(rules.sources.mapped(source_ids), rules.targets.mapped(target_ids), rules.scores)
        usable = _is_usable(rules, target_vocabulary)
        if not usable.any():
            raise InputError(f"{system.table} has no usable phrase pair.")
        rows = _within_table_limit(rules, np.flatnonzero(usable), system, load_language_model(pooled / "lm"))
        _save_rules(rules, rows, pooled / "rules")
        Description(
            source=source,
            target=target,
            inputs={path.name: [file_checksum(path)] for path in files},
            config={},
            default_mode="none",
            features=system.weights,
            imported=True,
            search=Search(
                beam=_BEAM,
                distortion_limit=system.distortion_limit,
                options=system.table_limit,
                max_source_length=rules.sources.lengths()[rows].max(),
                max_target_length=rules.targets.lengths()[rows].max(),
                hierarchical_orientation=bool(system.reordering and system.reordering.hierarchical),
            ),
            sizes={"rules": len(rows), "ngrams": sum(len(each.words) for each in orders[1:])},
            left_out={},
        ).write(draft)
    log.info(f"Published {len(rows):,} of {len(usable):,} rules, within the table limit, at {out}.")
    return out

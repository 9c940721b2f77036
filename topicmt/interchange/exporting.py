"""A model as a Moses system, an ARPA file or a lexicon."""

import gzip
import logging
import re
from io import BufferedIOBase
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicmt.align.lexicon import EMPTY_WORD, words_of
from topicmt.corpus.tables import list_column
from topicmt.errors import InputError
from topicmt.features.options import BACKWARD, TABLE_FEATURES_START, new_options
from topicmt.features.rule_scores import RULE_FEATURES, RULE_FEATURES_END
from topicmt.interchange.moses_ini import ORIENTATION_FEATURES, SIMPLE_FEATURES
from topicmt.lm.arpa import escape_markers, write_arpa
from topicmt.native.grouping import group, offsets_of, ranges
from topicmt.native.jit import Array
from topicmt.rules.table import ORIENTATIONS, SPACING_SHIFT, every_source, links_in
from topicmt.store.arrays import load_arrays
from topicmt.store.locations import local
from topicmt.store.publishing import publishing_files
from topicmt.text.escaping import escape
from topicmt.translate.adapting import scorers_of_cluster
from topicmt.translate.model import POOLED, Model, cluster_folder
from topicmt.translate.rescoring import FULL_LM

log = logging.getLogger(__name__)
_LOOKS_LIKE_FORMULA = re.compile(r"""'*[-=+@"]""")
_FILES = {
    "moses": ("moses.ini", "phrase-table.gz", "reordering-table.gz", "lm.arpa"),
    "arpa": ("lm.arpa",),
    "lexicon": ("lexicon.tsv",),
}


def _write_rows(file: BufferedIOBase, separator: str, *columns: pa.Array) -> None:
    lines = pc.binary_join_element_wise(*(column.cast(pa.string()) for column in columns), separator)
    file.write("".join(line + "\n" for line in lines.to_pylist()).encode())


def _phrases(spellings: pa.Array, text: Array, starts: Array, lengths: Array) -> pa.Array:
    lengths = lengths.astype(np.int64)
    return pc.binary_join(
        list_column(spellings.take(text[ranges(starts, lengths)]), offsets_of(lengths)), " "
    )


def _probabilities(scores: Array) -> pa.Array:
    encoded = pa.array(np.exp(scores).ravel()).dictionary_encode()  # most values recur
    texts = encoded.dictionary.cast(pa.string()).take(encoded.indices)
    return pc.binary_join(list_column(texts, np.arange(len(scores) + 1) * scores.shape[1]), " ")


def _links(shapes: Array) -> pa.Array:
    masks = shapes & (1 << SPACING_SHIFT) - 1
    distinct = group(masks)
    texts = [" ".join(f"{i}-{j}" for i, j in links_in(mask)) for mask in masks[distinct.first_row].tolist()]
    return pa.array(texts, pa.string()).take(distinct.of_row)


def _write_tables(model: Model, cluster: int | None, target_words: list[str], folder: Path) -> None:
    source_spellings = pa.array(map(escape, model.source_vocabulary.words()), pa.string())
    scorers = model.scorers if cluster is None else scorers_of_cluster(model, cluster)
    stored = (
        model.folder / POOLED / "rules"
        if scorers.table is model.scorers.table
        else cluster_folder(model.folder, cluster or 0) / "own_rules"
    )
    target_spellings, (source_text, places) = (
        pa.array(target_words, pa.string()),
        load_arrays(stored, ("source_text", "source_places")),
    )
    with (
        gzip.open(folder / "phrase-table.gz", "wb", 1) as phrases,
        gzip.open(folder / "reordering-table.gz", "wb", 1) as orders,
    ):
        for matches in every_source(scorers.table):
            # The batch's source phrases, end to end, stand in for a sentence.
            own, places = places[: len(matches)], places[len(matches) :]
            lengths = own["length"].astype(np.int64)
            words, matches["end"] = source_text[ranges(own["start"], lengths)], lengths.cumsum()
            matches["start"] = matches["end"] - lengths
            options = new_options(matches["rules"].sum(), RULE_FEATURES_END, scorers.max_target_length)
            count = scorers.score_rules(words, matches, options)
            rules, features = options.records[:count], options.features[:count]
            sources = _phrases(source_spellings, words, rules["start"], rules["end"] - rules["start"])
            targets = _phrases(target_spellings, options.words, rules["first_word"], rules["length"])
            scores = _probabilities(features[:, TABLE_FEATURES_START:])
            _write_rows(phrases, " ||| ", sources, targets, scores, _links(rules["shape"]))
            _write_rows(
                orders,
                " ||| ",
                sources,
                targets,
                _probabilities(features[:, BACKWARD : BACKWARD + 2 * ORIENTATIONS]),
            )


def _moses_ini(model: Model, mode: str, out: Path) -> str:
    weights = model.weights(mode)
    if lacking := list(model.starting_weights(mode))[RULE_FEATURES_END:]:
        log.warning(
            f"Moses lacks {', '.join(lacking)}, so moses.ini has the starting weights. Tune it there."
        )
        weights = model.starting_weights(mode)
    search = model.manifest["search"]
    # Moses splits its lines at spaces, so such a folder's system is run from inside it.
    place = "" if re.search(r"[\s#=]", str(out)) else f"{out}/"
    factors = "input-factor=0 output-factor=0"
    features = [
        *(kind for kind in SIMPLE_FEATURES if kind != "KENLM"),
        f"PhraseDictionaryMemory name=TranslationModel0 num-features={len(RULE_FEATURES)} {factors} "
        f"table-limit={search['options']} path={place}phrase-table.gz",
        f"LexicalReordering name=LexicalReordering0 num-features=6 {factors} "
        f"type=hier-msd-bidirectional-fe-allff path={place}reordering-table.gz",
        f"KENLM name=KENLM0 factor=0 order={model.manifest['config']['lm']['order']} path={place}lm.arpa",
    ]
    values = {f"{kind}0": [weights[name] / factor] for kind, (name, factor) in SIMPLE_FEATURES.items()}
    values["TranslationModel0"] = [weights[name] for name in RULE_FEATURES]
    values["LexicalReordering0"] = [weights[name] for name in ORIENTATION_FEATURES]
    sections = {
        "input-factors": ["0"],
        "mapping": ["0 T 0"],
        "distortion-limit": [str(search["distortion_limit"])],
        "feature": features,
        "weight": [f"{name}= {' '.join(map(repr, each))}" for name, each in values.items()],
    }
    return "\n".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())


def _write_lexicon(model: Model, cluster: int | None, path: Path) -> None:
    keys, counts = model.link_counts(cluster)
    sides = words_of(keys)
    given = [(counts / np.bincount(words, counts)[words]).astype(np.float32) for words in sides]
    rows = np.lexsort((-counts.astype(np.int64), sides[0]))
    rows = rows[(sides[0][rows] != EMPTY_WORD) & (sides[1][rows] != EMPTY_WORD)]
    spellings = (
        pa.array(["'" * bool(_LOOKS_LIKE_FORMULA.match(word)) + word for word in vocabulary.words()]).take(
            words[rows]
        )
        for vocabulary, words in zip((model.source_vocabulary, model.target_vocabulary), sides, strict=True)
    )
    with path.open("wb") as file:
        file.write(b"source\ttarget\tcount\ttarget_given_source\tsource_given_target\n")
        _write_rows(file, "\t", *spellings, *(pa.array(column[rows]) for column in (counts, *given)))


def export_model(
    model: str | PathLike[str], *, format: str, out: str | PathLike[str], cluster: int | None = None
) -> list[Path]:
    """Write a model's files in a format ("moses", "arpa" or "lexicon") into `out`, and return their paths."""
    opened, out = Model(model), local(out).resolve()
    if format not in _FILES:
        raise InputError(f"{format!r} is not a format. The formats are {', '.join(_FILES)}.")
    if opened.imported and format != "arpa":
        raise InputError(
            f"{model} was imported, so it has no counts to export as {format}. Use its own Moses files."
        )
    clusters = opened.manifest["sizes"].get("clusters", 0)
    if cluster is not None and not 0 <= cluster < clusters:
        raise InputError(f"There is no cluster {cluster}: {model} has {clusters}, numbered from 0.")
    if out.is_relative_to(opened.folder.resolve()):
        raise InputError(f"{out} lies inside the model. Name another folder.")
    own = None if cluster is None else cluster_folder(opened.folder, cluster)
    words = opened.lm_vocabulary.words()
    lm = opened.folder / POOLED / (FULL_LM if FULL_LM in opened.manifest["features"] else "lm")
    with publishing_files(out, _FILES[format]) as draft:
        if format == "lexicon":
            _write_lexicon(opened, cluster, draft / "lexicon.tsv")
        elif format == "arpa":
            spelt = words[: len(opened.target_vocabulary)] if own else words
            write_arpa(own / "lm" if own else lm, list(map(escape_markers, spelt)), draft / "lm.arpa")
        else:
            words = list(map(escape, words))
            write_arpa(lm, words, draft / "lm.arpa")
            _write_tables(opened, cluster, words, draft)
            (draft / "moses.ini").write_text(
                _moses_ini(opened, "none" if cluster is None else "cluster", out), encoding="utf-8"
            )
    return [out / name for name in _FILES[format]]

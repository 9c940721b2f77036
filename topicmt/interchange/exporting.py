"""A model as a Moses system, an ARPA file or a lexicon."""

import logging
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from topicmt.align.lexicon import EMPTY_WORD, words_of
from topicmt.errors import InputError
from topicmt.features.glue import GLUE_FEATURES
from topicmt.features.options import COMMON_FEATURES
from topicmt.features.rule_scores import RULE_FEATURES
from topicmt.interchange.moses_ini import ORIENTATION_FEATURES, SIMPLE_FEATURES
from topicmt.interchange.rule_files import (
    CHART_FILES,
    CHART_TABLE_FEATURES,
    PHRASE_FILES,
    write_chart_tables,
    write_phrase_tables,
    write_rows,
)
from topicmt.lm.arpa import escape_markers, write_arpa
from topicmt.store.locations import Location, local
from topicmt.store.publishing import publishing_files
from topicmt.text.escaping import escape
from topicmt.translate.adapting import scorers_of_cluster
from topicmt.translate.line import MAX_TOKENS
from topicmt.translate.model import POOLED, Model, cluster_folder
from topicmt.translate.rescoring import FULL_LM

log = logging.getLogger(__name__)
_LOOKS_LIKE_FORMULA = re.compile(r"""'*[-=+@"]""")


def _rule_files(model: Model) -> tuple[str, ...]:
    return CHART_FILES if model.limits().max_span else PHRASE_FILES


def _write_tables(model: Model, cluster: int | None, target_words: list[str], folder: Path) -> None:
    scorers = model.scorers if cluster is None else scorers_of_cluster(model, cluster)
    stored = model.folder / POOLED / "rules"
    if cluster is not None and scorers.table is not model.scorers.table:
        stored = cluster_folder(model.folder, cluster) / "own_rules"
    write = write_chart_tables if model.limits().max_span else write_phrase_tables
    write(scorers, stored, [list(map(escape, model.source_vocabulary.words())), target_words], folder)


def _moses_ini(model: Model, mode: str, out: Path) -> str:
    weights, limits = model.weights(mode), model.limits()
    of_table = CHART_TABLE_FEATURES if limits.max_span else RULE_FEATURES
    in_moses = (*COMMON_FEATURES, *GLUE_FEATURES, *of_table)
    if lacking := [name for name in model.starting_weights(mode) if name not in in_moses]:
        log.warning(
            f"Moses lacks {', '.join(lacking)}, so moses.ini has the starting weights. Tune it there."
        )
        weights = model.starting_weights(mode)
    # Moses splits its lines at spaces, so such a folder's system is run from inside it.
    place = "" if re.search(r"[\s#=]", str(out)) else f"{out}/"
    table, other = (f"input-factor=0 output-factor=0 path={place}{name}" for name in _rule_files(model))
    values = {f"{kind}0": [weights[name] / factor] for kind, (name, factor) in SIMPLE_FEATURES.items()}
    if limits.max_span:
        # To Moses, glue is a phrase.
        weights = weights | {name: weights[name] - weights["phrases"] for name in GLUE_FEATURES}
        del values["Distortion0"]
        second = f"PhraseDictionaryMemory name=TranslationModel1 num-features=1 {other}"
        values["TranslationModel1"] = [weights["glue"]]
        search = {
            "mapping": ["0 T 0", "1 T 1"],
            "search-algorithm": ["3"],
            "inputtype": ["3"],
            "non-terminals": ["X"],
            "max-chart-span": [str(limits.max_span), str(MAX_TOKENS + 2)],
        }
    else:
        kind = "hier-msd-bidirectional-fe-allff"
        second = f"LexicalReordering name=LexicalReordering0 num-features=6 type={kind} {other}"
        values["LexicalReordering0"] = [weights[name] for name in ORIENTATION_FEATURES]
        search = {"mapping": ["0 T 0"], "distortion-limit": [str(limits.distortion)]}
    values["TranslationModel0"] = [weights[name] for name in of_table]
    features = [
        *(kind for kind in SIMPLE_FEATURES if kind != "KENLM" and f"{kind}0" in values),
        f"PhraseDictionaryMemory name=TranslationModel0 num-features={len(of_table)} "
        f"table-limit={limits.options} {table}",
        second,
        f"KENLM name=KENLM0 factor=0 order={model.manifest['config']['lm']['order']} path={place}lm.arpa",
    ]
    sections = {
        "input-factors": ["0"],
        **search,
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
        write_rows(file, "\t", *spellings, *(pa.array(column[rows]) for column in (counts, *given)))


def export_model(model: Location, *, format: str, out: Location, cluster: int | None = None) -> list[Path]:
    """Write a model's files in a format ("moses", "arpa" or "lexicon") into `out`, and return their paths."""
    opened, out = Model(model), local(out).resolve()
    files = {
        "moses": ("moses.ini", *_rule_files(opened), "lm.arpa"),
        "arpa": ("lm.arpa",),
        "lexicon": ("lexicon.tsv",),
    }
    if format not in files:
        raise InputError(f"{format!r} is not a format. The formats are {', '.join(files)}.")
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
    with publishing_files(out, files[format]) as draft:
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
    return [out / name for name in files[format]]

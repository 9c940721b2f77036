"""Each stage, through Spark, on the toy corpus."""

import json
from collections import Counter

import numpy as np
import pyarrow.parquet as pq

from tests import toy
from topicmt.align.lexicon import load_lexicon, words_of
from topicmt.align.links import load_links
from topicmt.corpus.sentences import sentences_from
from topicmt.corpus.tables import CORPUS
from topicmt.lm.model import load_language_model, score_sentences
from topicmt.rules.table import load_rule_table
from topicmt.store.arrays import load_array, load_arrays
from topicmt.topics.cluster_counts import COUNT, load_cluster_counts


def corpus_of(trained):
    """The ingested pairs, with words for ids."""
    folder = trained.stage("ingest")
    rows = pq.read_table(folder / "corpus").to_pylist()
    for side in ("source", "target"):
        words = {
            row["id"]: row["word"] for row in pq.read_table(folder / f"{side}_vocabulary.parquet").to_pylist()
        }
        for row in rows:
            for column in (side, f"{side}_written"):
                row[column] = [words[word] for word in row[column]]
    return rows


def test_ingest_keeps_each_pairs_text_and_place(trained):
    assert pq.read_table(trained.stage("ingest") / "corpus").schema.names == CORPUS.names
    rows, rejects = corpus_of(trained), pq.read_table(trained.model / "rejects.parquet")
    assert sorted([row["line"] for row in rows] + rejects["line"].to_pylist()) == list(
        range(2, len(trained.rows) + 2)
    )
    for row in rows:
        original = trained.rows[row["line"] - 2]
        text = "".join(
            " " * spaced + word
            for spaced, word in zip(row["target_spaced"], row["target_written"], strict=True)
        )
        assert (text, row["doc_id"], row["file"]) == (
            " " + original["en"].lower(),
            original["doc_id"],
            "train.tsv",
        )


def test_pairs_of_the_dev_set_are_left_out(trained):
    in_dev = {(row["ru"], row["en"]) for row in toy.pairs(6, seed=1)}
    overlap = [at + 2 for at, row in enumerate(trained.rows) if (row["ru"], row["en"]) in in_dev]
    assert pq.read_table(trained.model / "rejects.parquet")["line"].to_pylist() == overlap != []


def test_clusters_are_the_topics(trained):
    keys, clusters = load_arrays(trained.stage("cluster") / "documents", ["keys", "clusters"])
    cluster_of = dict(zip(keys.tolist(), clusters.tolist(), strict=True))
    assert (
        len({(cluster_of[row["document"]], row["domain"]) for row in corpus_of(trained)})
        == len(set(clusters))
        == 2
    )


def test_links_join_words_that_translate_each_other(trained):
    right = {
        *toy.VERBS.items(),
        *toy.ADJECTIVES.items(),
        *(pair for nouns in toy.NOUNS.values() for pair in nouns.items()),
    }
    shards = [load_links(folder) for folder in sorted((trained.stage("align") / "links").iterdir())]
    by_row = [each.tolist() for links in shards for each in np.split(links.pairs, links.offsets[1:-1])]
    found = expected = 0
    for row, links in zip(corpus_of(trained), by_row, strict=True):
        expected += sum(word.isalpha() for word in row["source"])
        found += sum((row["source"][i].lower(), row["target"][j]) in right for i, j in links)
    assert len(shards) == 2
    assert found > 0.98 * expected


def test_each_rule_knows_its_target_sides_count(trained):
    folder = trained.model / "pooled/rules"
    table, stored = load_rule_table(folder), load_array(folder, "target_counts")
    targets = [
        tuple(table.target_text[rule["target_start"] :][: rule["target_length"]]) for rule in table.rules
    ]
    kept = Counter()
    for target, count in zip(targets, table.rules["count"].tolist(), strict=True):
        kept[target] += count
    sums = np.array([kept[target] for target in targets])
    assert (stored >= sums).all()  # pruned rules count too
    assert (stored == sums).mean() > 0.5


def test_the_clusters_counts_add_up_to_the_pooled_ones(trained):
    pooled = {
        "rules": load_rule_table(trained.model / "pooled/rules").rules["count"],
        "lexicon": load_lexicon(trained.model / "pooled/lexicon").counts,
    }
    for name, counts in pooled.items():
        folders = (trained.model / "clusters").iterdir()
        parts = [
            (own.entries, own.codes[:, COUNT])
            for own in (load_cluster_counts(each / name) for each in folders)
        ]
        assert all((entries[1:] > entries[:-1]).all() for entries, _ in parts)
        assert sum(np.bincount(*part, len(counts)) for part in parts).tolist() == counts.tolist()


def test_a_cluster_has_its_own_translations_and_language_model(trained, translator):
    source, target = translator.model.source_vocabulary, translator.model.target_vocabulary
    sources, targets = words_of(load_lexicon(trained.model / "pooled/lexicon").keys)
    for cluster in (trained.model / "clusters").iterdir():
        is_kitchen = "суп" in json.loads((cluster / "cluster.json").read_text("utf-8"))["top_terms"]
        own, other = ("knife", "blade") if is_kitchen else ("blade", "knife")
        entries = load_array(cluster / "lexicon", "entries")
        translations = {
            target.word(word) for word in targets[entries][sources[entries] == source.id_of("лезво")]
        }
        assert translations & {own, other} == {own}
        text = sentences_from(
            [[target.id_of("the"), target.id_of(word), target.id_of("cuts")] for word in (own, other)]
        )
        assert np.diff(score_sentences(load_language_model(cluster / "lm"), text)) < -3

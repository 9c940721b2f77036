import numpy as np
import pyarrow.parquet as pq
import pytest

import topicmt
from tests import toy
from topicmt.evaluate.halves import even_split

pytestmark = pytest.mark.usefixtures("without_jobs")


@pytest.fixture
def arguments(trained, tmp_path):
    test = toy.write_tsv(tmp_path / "test.tsv", toy.pairs(2, seed=2))
    return trained.arguments | {"test": test, "out": tmp_path / "out"}


def test_the_ladder_adds_each_method_that_is_not_switched_off_and_resumes(arguments):
    off = {"rnn.enabled": False, "bias.unit": "none", "text.casing": "first-word", "features.sparse": 0}
    off |= {"networks.order": False, "networks.joint": False, "features.glosses": False}
    arguments["settings"] = arguments["settings"] | off | {"tune.rounds": 1}
    tables = topicmt.experiment_ladder(**arguments, parts=["table2"])
    [rows] = tables.values()
    assert [row["system"] for row in rows] == [
        "Baseline",
        "+ large LM",
        "+ miscellaneous features",
        "+ robust context-dependent translation",
    ]
    assert rows[2]["gain"] == pytest.approx(rows[2]["BLEU"] - rows[1]["BLEU"], abs=0.011)
    assert topicmt.experiment_ladder(**arguments, parts=["table2"]) == tables  # the seconds too
    assert "+ large LM" in (arguments["out"] / "tables.md").read_text()


def test_coverage_is_the_share_of_ngrams_seen(spark, tmp_path):
    def ngrams(texts, order):
        tokens = [text.split() for text in texts]
        return [tuple(each[at : at + order]) for each in tokens for at in range(len(each) - order + 1)]

    random = np.random.default_rng(0)
    train, dev = (
        [
            {"ru": " ".join(random.choice(list(letters), 6)), "en": " ".join(random.choice(list("abcd"), 7))}
            for _ in range(40)
        ]
        for letters in ("бвг", "бвгдж")
    )
    mono = [" ".join(random.choice(list("abc"), 30)) for _ in range(9)]
    files = {
        name: toy.write_tsv(tmp_path / f"{name}.tsv", rows)
        for name, rows in (("corpus", train), ("dev", dev))
    }
    sources, targets = topicmt.experiment_coverage(
        **files,
        test=files["dev"],
        mono=toy.write_lines(tmp_path / "mono.txt", mono),
        source="ru",
        target="en",
        out=tmp_path / "out",
    ).values()
    for table, name, side, seen in (
        (sources, "parallel", "ru", [row["ru"] for row in train]),
        (targets, "parallel", "en", [row["en"] for row in train]),
        (targets, "monolingual", "en", mono),
    ):
        for order in range(1, 7):
            known, wanted = set(ngrams(seen, order)), ngrams([row[side] for row in dev], order)
            for unit, each in (("type", set(wanted)), ("token", wanted)):
                share = sum(ngram in known for ngram in each) / len(each)
                assert table[order - 1][f"{name}, by {unit}"] == pytest.approx(share, abs=1e-4)
    assert sources[7]["parallel, by type"] is None


def test_halves_are_as_large_and_as_hard():
    random = np.random.default_rng(0)
    words = random.integers(20, 900, 60)
    edits = words * random.uniform(0.2, 0.9, 60)
    second = even_split(edits, words)
    assert words[second].sum() / words.sum() == pytest.approx(0.5, abs=0.01)
    assert edits[second].sum() / words[second].sum() == pytest.approx(edits.sum() / words.sum(), abs=0.002)


def test_a_split_keeps_documents_whole_and_loses_no_pair(trained, tmp_path):
    halves = topicmt.split_by_ter(trained.model, trained.arguments["dev"], out=tmp_path)
    first, second = (pq.read_table(half.path).to_pylist() for half in halves)
    assert sorted(first + second, key=lambda row: row["doc_id"]) == toy.pairs(6, seed=1)
    assert {row["doc_id"] for row in first}.isdisjoint(row["doc_id"] for row in second)
    assert halves[1].ter == pytest.approx(topicmt.evaluate_model(trained.model, halves[1].path).ter)

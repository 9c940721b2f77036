"""What only many shards, or a cluster, bring into play."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import topicmt
from tests import toy
from topicmt.corpus.sentences import sentences_from
from topicmt.fingerprint import package_fingerprint
from topicmt.lm.model import load_language_model, score_sentences
from topicmt.native.grouping import records
from topicmt.pipeline.language_model import estimate, join_language_model
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.tasks import Setting
from topicmt.rules.extraction import INSTANCE, thinned


class Twice(Spark):
    """Runs each task twice at once, as a speculative attempt would."""

    def map(self, function, items, *arguments):
        with ThreadPoolExecutor(2) as threads:
            return [list(threads.map(partial(function, *arguments), [item] * 2))[1] for item in items]


def test_tasks_run_twice_give_the_same_bytes(trained, tmp_path):
    model = topicmt.train(
        **trained.arguments | {"work": None}, tune=False, out=tmp_path / "model", spark=Twice()
    )
    assert (model / "manifest.json").read_bytes() == (trained.model / "manifest.json").read_bytes()


def test_many_results_are_added_in_order_on_the_executors(spark):
    assert spark.sum(str, range(19)) == "".join(map(str, range(19)))
    with pytest.raises(topicmt.InputError, match="not a language"):
        spark.sum(topicmt.tokenize, ["en"] * 9 + ["no such"], "text")


@pytest.mark.parametrize(("order", "prune"), [(2, [0, 1]), (4, [0]), (4, [0, 1, 2])])
def test_a_bucket_counted_in_parts_gives_the_same_model(tmp_path, order, prune):
    chance = np.random.default_rng(0)
    texts = [
        sentences_from([(2 + chance.zipf(1.5, 9).clip(max=60)).tolist() for _ in range(300)])
        for _ in range(3)
    ]
    counts, scores = np.bincount(texts[0].words, minlength=63) * 2, []
    for most_windows in (10**9, 400):
        folder = tmp_path / str(most_windows)
        estimate(Twice(), folder, texts.__getitem__, 2, counts, order, prune, most_windows)
        join_language_model(folder, 2, folder / "model")
        scores.append(score_sentences(load_language_model(folder / "model"), texts[2]))
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)


def test_only_a_very_common_phrase_is_sampled_and_it_keeps_its_proportions():
    keys, targets = np.repeat([1, 2], [60_000, 500]), np.arange(60_500) % 4 == 0
    instances = records(
        INSTANCE,
        source_key=keys,
        target_key=targets,
        source_start=np.arange(60_500),
        source_length=1,
        weight=1,
    )
    kept = thinned(instances, 2000)
    common = kept[kept["source_key"] == 1]
    assert len(kept) - len(common) == 500 and len(common) == pytest.approx(2000, rel=0.1)
    assert np.bincount(common["target_key"].astype(int), common["weight"]) == pytest.approx(
        [45_000, 15_000], rel=0.15
    )


def test_an_executor_without_the_work_folder_says_so(tmp_path):
    Setting(package_fingerprint(), {}, tmp_path).check()
    with pytest.raises(topicmt.InputError, match="storage that all share"):
        Setting(package_fingerprint(), {}, tmp_path / "elsewhere").check()


def test_a_corpus_is_translated_in_slices_and_resumes(spark, trained, translator, tmp_path):
    rows = [
        {"id": number, "ru": row["ru"], "en": None if number % 50 else "kept"}
        for number, row in enumerate(toy.pairs(130))
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet", row_group_size=450)
    run = partial(topicmt.translate_corpus, trained.model, tmp_path / "in.parquet", tmp_path / "out")
    first, second = sorted(run().glob("*.parquet"))
    written = first.stat().st_mtime_ns
    second.unlink()
    table = pq.read_table(run())
    assert first.stat().st_mtime_ns == written
    assert table["id"].to_pylist() == list(range(1300))
    assert table["en"].to_pylist() == [row["en"] or translator.translate(row["ru"]) for row in rows]
    with pytest.raises(topicmt.InputError, match="something else"):
        run(beam=3)

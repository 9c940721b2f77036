import json
import logging
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

import topicmt
from examples.cluster import SPARK_HOME, spark_environment
from tests import toy
from topicmt.pipeline.spark import Spark
from topicmt.store.description import Manifest
from topicmt.store.manifest import read_json

JOBS = Path(__file__).parents[2] / "jobs"


def manifest(model):
    return json.loads((model / "manifest.json").read_text("utf-8"))


def test_the_tuned_model_translates_unseen_text(trained, tmp_path):
    Manifest.model_validate(manifest(trained.model))
    assert (
        topicmt.evaluate_model(trained.model, toy.write_tsv(tmp_path / "test.tsv", toy.pairs(6, seed=2))).bleu
        > 80
    )


def test_spark_submit_on_one_core_gives_the_same_bytes(trained, tmp_path):
    given = trained.arguments
    arguments = [
        given["corpus"],
        "--dev",
        given["dev"],
        "--mono",
        given["mono"],
        "--source",
        "ru",
        "--target",
        "en",
        "--out",
        tmp_path / "model",
    ]
    arguments += [f"--set={key}={value}" for key, value in given["settings"].items()]
    submit = [SPARK_HOME / "bin/spark-submit", "--master", "local[1]", JOBS / "train.py"]
    subprocess.run([*submit, *arguments], env=spark_environment(), check=True, capture_output=True)
    assert json.loads((tmp_path / "model/run.json").read_text())["master"] == "local[1]"
    for name in ("manifest.json", "weights/none.json", "weights/mix.json"):
        assert (tmp_path / "model" / name).read_bytes() == (trained.model / name).read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_second_run_redoes_only_what_a_setting_touches(trained, tmp_path):
    settings = trained.arguments["settings"] | {"lm.order": 3}
    topicmt.train(**trained.arguments | {"settings": settings}, tune=False, out=tmp_path / "model")
    assert set(json.loads((tmp_path / "model/run.json").read_text())["seconds"]) == {"lm", "package", "total"}


def test_twenty_pairs_train_and_bad_ones_are_listed(spark, tmp_path, caplog):
    rows = [{"ru": row["ru"], "en": row["en"]} for row in toy.pairs(2)]
    rows += [
        {"ru": "вал", "en": ""},
        {"ru": "вал " * 300, "en": "shaft " * 300},
        {"ru": "вал", "en": "shaft " * 20},
    ]
    rows += [{"ru": "<s> ||| [X] </s>", "en": "<s> ||| [X] </s>"}]
    with caplog.at_level(logging.INFO, "topicmt"):
        corpus = toy.write_tsv(tmp_path / "tiny.tsv", rows)
        model = topicmt.train(
            corpus,
            source="ru",
            target="en",
            out=tmp_path / "model",
            settings={"topics.clusters": 50, "lm.order": 6},
        )
    rejects = pq.read_table(model / "rejects.parquet", columns=["file", "line", "reason"]).to_pylist()
    assert [tuple(row.values()) for row in rejects] == [
        ("tiny.tsv", 22, "empty side"),
        ("tiny.tsv", 23, "too long"),
        ("tiny.tsv", 24, "length ratio"),
    ]
    for said in ("1 too long", "Fewer clusters", "fallback discounts", "not tuned"):
        assert said in caplog.text
    assert topicmt.Translator.load(model).translate(["<s> ||| [X] </s>", rows[0]["ru"]]) == [
        "<s> ||| [X] </s>",
        rows[0]["en"],
    ]


def test_repeated_pairs_are_not_held_out(spark, tmp_path):
    corpus = toy.write_tsv(
        tmp_path / "same.tsv", [{"ru": row["ru"], "en": row["en"]} for row in toy.pairs(4)] * 10
    )
    assert (
        manifest(topicmt.train(corpus, source="ru", target="en", out=tmp_path / "model"))["sizes"]["pairs"]
        == 400
    )


def test_a_dataframe_trains_into_japanese_on_held_out_documents(spark, tmp_path):
    words = {
        "shaft": "軸",
        "water": "水",
        "blade": "刃",
        "steam": "蒸気",
        "pump": "ポンプ",
        "knife": "包丁",
        "table": "机",
    }
    verbs = {
        "cuts": "切る",
        "holds": "持つ",
        "moves": "動かす",
        "pushes": "押す",
        "sees": "見る",
        "uses": "使う",
    }
    pairs = [
        (f"The {a} {v} the {b}.", f"{words[a]}が{words[b]}を{verbs[v]}。")
        for a in words
        for b in words
        for v in verbs
    ]
    rows = [(*pair, str(number % 59)) for number, pair in enumerate(pairs)]
    frame = SparkSession.builder.getOrCreate().createDataFrame(rows[1:], ["en", "ja", "doc_id"])
    session = frame.sparkSession
    before = session.sql("SET").collect(), session.sparkContext.getConf().getAll()
    model = topicmt.train(
        frame, source="en", target="ja", out=tmp_path / "model", settings={"tune.rounds": 2}
    )
    assert before == (session.sql("SET").collect(), session.sparkContext.getConf().getAll())
    assert frame.count() == len(rows) - 1  # the session still works
    held_out = set(pq.read_table(model / "rejects.parquet")["source"].to_pylist())
    documents = {document for source, _, document in rows if source in held_out}
    assert held_out == {source for source, _, document in rows[1:] if document in documents} != set()
    assert topicmt.Translator.load(model).translate(rows[0][0]) == rows[0][1]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"ru\ten\n\xd0\xb0\t\n", "Nothing is left.*line 2"), (b"ru\ten\na\t\xff\n", "line 2.*--encoding")],
)
def test_bad_input_in_a_task_comes_back_as_a_message(spark, tmp_path, content, message):
    (tmp_path / "bad.tsv").write_bytes(content)
    with pytest.raises(topicmt.InputError, match=message):
        topicmt.train(tmp_path / "bad.tsv", source="ru", target="en", out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_small_corpus_needs_no_jvm_and_gives_the_bytes_that_spark_does(spark, command, tmp_path):
    corpus, settings = toy.write_tsv(tmp_path / "train.tsv", toy.pairs(10)), {"corpus.shard_pairs": 50}
    topicmt.train(corpus, source="ru", target="en", out=tmp_path / "spark", tune=False, settings=settings)
    options = "--source", "ru", "--target", "en", "--no-tune", "--set", "corpus.shard_pairs=50"
    assert command("train", corpus, *options, "--out", tmp_path / "alone").returncode == 0
    assert read_json(tmp_path / "alone/run.json")["master"] is None
    assert read_json(tmp_path / "alone/manifest.json") == read_json(tmp_path / "spark/manifest.json")


def test_sums_have_the_same_last_digits_with_and_without_spark(spark):
    values, alone = [str(0.1**at + at * 1e7) for at in range(19)], Spark()
    alone._most_tasks_here = len(values)
    assert alone.sum(float, values) == spark.sum(float, values) == pytest.approx(sum(map(float, values)))

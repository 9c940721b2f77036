import re
import shutil
import signal
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import toy
from tests.cluster.running import ROOT, content, finished, started, submitted
from topicmt import Translator

pytestmark = pytest.mark.cluster


def training(reference, out):
    return reference.corpus, "--dev", reference.dev, *reference.options, "--out", out


def test_two_local_cores_give_the_same_bytes(reference, tmp_path):
    finished("train", *training(reference, tmp_path / "model"), "--master=local[2]")
    assert content(tmp_path / "model") == content(reference.model)


def test_each_job_runs_alone_on_the_stage_before_it(cluster, reference, tmp_path):
    arguments = *training(reference, tmp_path / "model"), "--work", tmp_path / "work"
    new_stages = {
        "ingest": {"tokenise", "ingest"},
        "cluster": {"cluster"},
        "align": {"align"},
        "extract": {"lexicon", "extract"},
        "lm": {"lm"},
        "train": {"index", "cluster_models", "package"},
    }
    for job, stages in new_stages.items():
        log = submitted(cluster.url, job, *arguments, *["--no-tune"] * (job == "train"))
        assert set(re.findall(r"(\w+): started", log)) == stages
    for mode in ("none", "mix"):
        submitted(cluster.url, "tune", tmp_path / "model", reference.dev, "--adapt", mode)
    assert content(tmp_path / "model") == content(reference.model)


def test_executors_translate_a_corpus(cluster, reference, tmp_path):
    rows = toy.pairs(250, seed=4)
    pq.write_table(pa.Table.from_pylist(rows).drop_columns("en"), tmp_path / "in.parquet", row_group_size=700)
    submitted(cluster.url, "translate", reference.model, tmp_path / "in.parquet", "-o", tmp_path / "out")
    results = Translator.load(reference.model).stream(
        [row["ru"] for row in rows], documents=[row["doc_id"] for row in rows]
    )
    assert pq.read_table(tmp_path / "out")["en"].to_pylist() == [best[0].translation for best in results]


@pytest.mark.parametrize("is_same", [True, False])
def test_an_archive_brings_the_package_to_executors(cluster, reference, tmp_path, is_same):
    shutil.copytree(
        ROOT / "topicmt", tmp_path / "package/topicmt", ignore=shutil.ignore_patterns("__pycache__")
    )
    if not is_same:
        (tmp_path / "package/topicmt/newer.py").write_text("")
    archive = shutil.make_archive(tmp_path / "package", "gztar", tmp_path / "package")
    options = "--archives", f"{archive}#package", "--conf", "spark.executorEnv.PYTHONPATH=package"
    log = submitted(
        cluster.url, "ingest", *training(reference, tmp_path / "model"), options=options, status=1 - is_same
    )
    assert ("another version of topicmt" in log) != is_same


def test_a_worker_killed_in_each_stage_changes_nothing(cluster, reference, tmp_path):
    driver, killed_in = (
        started("train", *training(reference, tmp_path / "model"), "--master", cluster.url),
        set(),
    )
    try:
        for line in driver.stderr:
            stage = re.match(r"(?!package|tune)(\w+): started", line)
            if not stage:
                continue
            time.sleep(10 if stage[1] == "tokenise" else 0.3)  # until its tasks are under way
            driver.send_signal(signal.SIGSTOP)  # so that no later stage passes meanwhile
            cluster.kill("worker-1")
            cluster.start_worker(1)
            time.sleep(5)
            killed_in.add(stage[1])
            driver.send_signal(signal.SIGCONT)
        assert driver.wait() == 0
    finally:
        driver.kill()
    assert len(killed_in) == 12
    assert content(tmp_path / "model") == content(reference.model)

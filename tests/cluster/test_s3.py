import json
import os
import shutil
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import topicmt
from tests import toy
from tests.cluster.running import content, submitted
from topicmt.corpus.files import find_files, reading_of
from topicmt.corpus.tables import read_table
from topicmt.store import locking
from topicmt.store.attempts import attempt
from topicmt.store.locations import copy_file, files_in, located

pytestmark = pytest.mark.cluster


@pytest.fixture(autouse=True)
def no_downloads(tmp_path, monkeypatch):
    monkeypatch.setattr("topicmt.store.fetching.cache_folder", lambda: tmp_path / "cache")


def upload(rows, location):
    with attempt(located(location)) as private:
        pq.write_table(pa.Table.from_pylist(rows), private)


def test_a_cluster_that_shares_only_s3_trains_and_translates(cluster, s3, reference):
    for path in (reference.corpus, reference.dev):
        copy_file(path, located(f"{s3}/a folder/{path.name}"))
    arguments = f"{s3}/a folder/tr*.tsv", "--dev", f"{s3}/a folder/dev.tsv", *reference.options
    submitted(cluster.url, "train", *arguments, "--out", f"{s3}/model")
    assert content(f"{s3}/model") == content(reference.model)
    assert files_in(located(f"{s3}/model/.work")) == []

    rows = [{"ru": row["ru"]} for row in toy.pairs(120, seed=4)]
    upload(rows, f"{s3}/new/text.parquet")
    submitted(cluster.url, "translate", f"{s3}/model", f"{s3}/new", "-o", f"{s3}/translated")
    parts = sorted(located(f"{s3}/translated").glob("*.parquet"))
    expected = topicmt.Translator.load(reference.model).translate([row["ru"] for row in rows])
    assert [text for part in parts for text in read_table(part)["en"].to_pylist()] == expected


def test_retraining_switches_versions_under_a_running_translator(cluster, s3, tmp_path):
    config = tmp_path / "job.toml"
    config.write_text(
        f"[retrain]\ncorpus='{s3}/nightly'\nsource='ru'\ntarget='en'\nstore='{s3}/store'\nmax_bleu_drop=5\n"
    )
    upload(toy.pairs(80), f"{s3}/nightly/a.parquet")
    submitted(cluster.url, "retrain", "--config", config)
    translator = topicmt.Translator.load(f"{s3}/store")
    assert topicmt.retrain(config)["outcome"] == "unchanged"
    upload(
        [{"ru": "Винт.", "en": "The screw.", "doc_id": str(number)} for number in range(9)],
        f"{s3}/nightly/b.parquet",
    )
    submitted(cluster.url, "retrain", "--config", config)
    record = json.loads(files_in(located(f"{s3}/store/runs"))[-1].read_bytes())
    assert record["live"] == 2 and record["reused"]["aligner"]
    assert "screw" not in translator.translate("Винт.")
    assert translator.reload() and "screw" in translator.translate("Винт.").lower()

    with attempt(located(f"{s3}/store/versions/000001/pooled/lm/slots.npy")) as private:
        private.write_bytes(b"damaged")
    assert list(map(bool, topicmt.verify_models(f"{s3}/store").values())) == [True, False]
    shutil.rmtree(tmp_path / "cache")  # it has a whole copy, from before
    with pytest.raises(topicmt.InputError, match="damaged"):
        topicmt.Translator.load(f"{s3}/store/versions/000001")


def test_corpora_are_found_by_folder_glob_and_prefix(s3):
    for name in ("x/a.ru", "x/a.en", "x/deep/b.tsv", "x/README.md"):
        with attempt(located(f"{s3}/{name}")) as private:
            private.write_text("вал\tshaft\n", "utf-8")

    def names(location):
        return [file.paths[0].name for file in find_files(f"{s3}/{location}", reading_of("ru", "en"))]

    assert [names(each) for each in ("x", "x/**/*.tsv", "x/a")] == [["a.ru", "b.tsv"], ["b.tsv"], ["a.ru"]]
    with pytest.raises(topicmt.InputError, match="No corpus at s3://bucket/y"):
        names("y")


def test_a_lock_holds_until_its_holder_dies_or_falls_silent(s3, monkeypatch):
    folder = located(f"{s3}/locked")
    program = (
        "from topicmt.store.locking import *; from topicmt.store.locations import located\n"
        f"with exclusive(located('{folder}'), 'busy'): print(flush=True); input()"
    )
    for dies in (True, False):
        holder = subprocess.Popen(
            [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ
        )
        try:
            holder.stdout.readline()
            with pytest.raises(topicmt.InputError, match="busy"), locking.exclusive(folder, "busy"):
                pass
            if dies:
                holder.kill(), holder.wait()
            else:
                monkeypatch.setattr(locking, "LEASE_SECONDS", 2)
                time.sleep(3.5)
            with locking.exclusive(folder, "busy") as check:
                check()
                assert len(list((folder / locking.LOCK).iterdir())) == 1
        finally:
            holder.kill()

import json
import shutil
from types import SimpleNamespace

import pytest

import topicmt
from tests import toy
from topicmt.store.locking import exclusive

pytestmark = pytest.mark.usefixtures("without_jobs")
JOB = """[retrain]
corpus = 'corpus'
source = 'ru'
target = 'en'
store = 'store'
keep = 2
max_bleu_drop = 5
"""
SECRET = [
    {"ru": f"Тайновал {verb}.", "en": "The secretshaft.", "doc_id": f"secret {verb}"} for verb in toy.VERBS
]


@pytest.fixture(scope="module")
def first(without_jobs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    (folder / "corpus").mkdir()
    (folder / "job.toml").write_text(JOB + "[topics]\nclusters = 3\n[tune]\nrounds = 2\n")
    toy.write_tsv(folder / "corpus/a.tsv", toy.pairs(80))
    assert topicmt.retrain(folder / "job.toml")["outcome"] == "published"
    return folder


@pytest.fixture
def job(first, tmp_path):
    folder = shutil.copytree(first, tmp_path / "job")
    return SimpleNamespace(
        folder=folder, config=folder / "job.toml", store=folder / "store", corpus=folder / "corpus"
    )


def versions(store):
    return {each["version"]: each["live"] for each in topicmt.list_models(store)}


def test_without_a_change_nothing_runs(job, monkeypatch):
    monkeypatch.setattr("topicmt.pipeline.training.Spark", None)
    (job.corpus / "a.tsv").touch()
    assert [topicmt.retrain(job.config)["outcome"] for _ in range(2)] == ["unchanged"] * 2
    assert len(list(job.store.glob("runs/*.json"))) == 3


def test_new_documents_are_learnt_warm_and_a_rollback_sticks(job, command, monkeypatch):
    translator = topicmt.Translator.load(job.store)
    toy.write_tsv(job.corpus / "b.tsv", SECRET)
    record = topicmt.retrain(job.config)
    assert record["reused"] == {"pieces": 1, "aligner": True, "clusters": True, "weights": True}
    assert record["drift"]["new_documents"] >= 1 and record["drift"]["moved_share"] < 0.05
    assert json.loads(max(job.store.glob("runs/*.json")).read_text()) == record
    assert "secret" not in translator.translate("Тайновал режет.")
    assert translator.reload() and not translator.reload()
    assert "secretshaft" in translator.translate("Тайновал режет.").lower()

    assert command("models", "rollback", job.store).returncode == 0
    assert topicmt.retrain(job.config)["outcome"] == "unchanged"
    assert versions(job.store) == {1: True, 2: False}
    assert command("models", "list", job.store).stdout.splitlines()[1].split()[:2] == ["*", "1"]

    toy.write_tsv(job.corpus / "c.tsv", toy.pairs(2, seed=9))
    assert topicmt.retrain(job.config)["removed_versions"] == [1]
    assert sorted(path.name for path in job.store.glob("versions/*/")) == ["000002", "000003"]


def test_a_worse_version_stays_out_with_its_own_exit_status(job, command):
    nonsense = [row | {"en": "Purple " + row["en"].replace("the", "monkey")} for row in toy.pairs(80)]
    toy.write_tsv(job.corpus / "a.tsv", nonsense)
    toy.write_tsv(job.folder / "test.tsv", toy.pairs(10, seed=7))
    job.config.write_text(job.config.read_text().replace("keep =", "test = 'test.tsv'\nkeep ="))
    record = topicmt.retrain(job.config)
    assert record["outcome"] == "rejected" and record["bleu"] < record["live_bleu"] - 5
    assert versions(job.store) == {1: True, 2: False}
    assert command("retrain", "--config", job.config).returncode == 3
    job.config.write_text(job.config.read_text().replace("drop = 5", "drop = 100"))
    assert topicmt.retrain(job.config)["live"] == 2


def test_a_purge_leaves_no_trace_and_only_removes_what_held_it(job):
    def files_with_it():
        return [path for path in job.store.rglob("*") if path.is_file() and b"secret" in path.read_bytes()]

    toy.write_tsv(job.corpus / "b.tsv", SECRET)
    topicmt.retrain(job.config)
    assert any(".work" in path.parts for path in files_with_it())
    (job.corpus / "b.tsv").unlink()
    record = topicmt.retrain(job.config, purge=True)
    assert versions(job.store) == {1: False, 3: True}
    assert not record["reused"]["aligner"] and record["drift"]["moved_share"] < 0.05
    assert files_with_it() == []


def test_damage_is_found_and_never_rolled_back_to(job, command):
    assert command("models", "verify", job.store).returncode == 0
    with (job.store / "versions/000001/pooled/lm/slots.npy").open("r+b") as file:
        file.seek(200)
        file.write(b"rot")
    run = command("models", "verify", job.store)
    assert run.returncode == 2 and "slots.npy" in run.stdout
    with pytest.raises(topicmt.InputError, match="damaged"):
        topicmt.rollback(job.store, to=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("store = 'store'", "store = 'corpus'"), "not a store"),
        (("keep", "keeps"), "nearest is retrain.keep"),
        (("source = 'ru'", ""), "retrain.source is missing"),
        (("'corpus'", "'gone'"), "No corpus"),
    ],
)
def test_a_wrong_job_is_refused_and_changes_nothing(job, change, message):
    job.config.write_text(job.config.read_text().replace(*change))
    with pytest.raises(topicmt.InputError, match=message):
        topicmt.retrain(job.config)
    assert versions(job.store) == {1: True}
    assert [path.name for path in job.corpus.iterdir()] == ["a.tsv"]


def test_a_glob_never_takes_in_the_store_or_its_work_folder(job):
    job.config.write_text(job.config.read_text().replace("'corpus'", "'**/*'"))
    shutil.copytree(job.store / ".work", job.folder / "work")
    assert topicmt.retrain(job.config)["outcome"] == "unchanged"


def test_another_programs_store_json_is_not_ours(job):
    (job.store / "store.json").write_text("{}")
    with pytest.raises(topicmt.InputError, match="not a store"):
        topicmt.retrain(job.config)
    assert (job.store / "versions/000001/manifest.json").exists()


def test_a_second_run_is_turned_away(job):
    with exclusive(job.store, "held"), pytest.raises(topicmt.InputError, match="Another run"):
        topicmt.retrain(job.config)

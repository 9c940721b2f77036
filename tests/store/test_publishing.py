import json

import pytest

from topicmt import InputError
from topicmt.store.manifest import MODEL, read_manifest, write_manifest
from topicmt.store.publishing import publishing


def publish(out, content):
    with publishing(out, MODEL) as draft:
        (draft / "data").write_text(content)
        write_manifest(draft, MODEL, {})


def test_a_new_version_replaces_the_old_and_leaves_nothing_behind(tmp_path):
    publish(tmp_path / "model", "old")
    publish(tmp_path / "model", "new")
    assert (tmp_path / "model/data").read_text() == "new"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_failure_leaves_the_old_version(tmp_path):
    publish(tmp_path / "model", "old")
    with pytest.raises(OSError, match="full"), publishing(tmp_path / "model", MODEL) as draft:
        (draft / "data").write_text("half")
        raise OSError("the disk is full")
    assert (tmp_path / "model/data").read_text() == "old"


@pytest.mark.parametrize("is_model", [False, True])
def test_a_users_file_is_never_deleted(tmp_path, is_model):
    if is_model:
        publish(tmp_path / "out", "old")
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="another folder"):
        publish(tmp_path / "out", "new")
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


def test_two_runs_cannot_write_one_model(tmp_path):
    with publishing(tmp_path / "model", MODEL) as draft:
        with pytest.raises(InputError, match="Another run"):
            publish(tmp_path / "model", "second")
        assert draft.is_dir()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: (model / "data").unlink(), "data is missing"),
        (lambda model: (model / "data").write_text("o"), "data has 1 bytes, not 3"),
        (lambda model: (model / "data").write_text("o\0\0"), "does not end as it should"),
        (lambda model: (model / "manifest.json").write_text("{"), "not a topicmt model"),
        (
            lambda model: (model / "manifest.json").write_text(
                json.dumps({"format": "topicmt-model", "format_version": 99})
            ),
            "Upgrade",
        ),
    ],
)
def test_a_damaged_or_newer_model_is_named_as_such(tmp_path, damage, message):
    publish(tmp_path / "model", "old")
    damage(tmp_path / "model")
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / "model", MODEL)

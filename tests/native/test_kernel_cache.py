import os
import subprocess
import sys

PROGRAM = (
    "import numpy; from topicmt.native.grouping import order_by; print(order_by(numpy.array([1, 0]), 2)[0])"
)


def run(cache):
    environment = os.environ | {"TOPICMT_CACHE": str(cache)}
    return subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    ).stdout


def test_a_damaged_cache_is_compiled_again(tmp_path):
    run(tmp_path)
    entries = list(tmp_path.rglob("*.nb?"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:40])
    assert run(tmp_path) == "[1 0]\n"


def test_a_cache_that_cannot_be_written_is_not_needed(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache") == "[1 0]\n"

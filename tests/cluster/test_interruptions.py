"""Whatever stops a retraining, the live model is untouched, and the next run gives the same bytes."""

import random
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

import topicmt
from tests import toy
from tests.cluster.running import content, finished, started

pytestmark = pytest.mark.cluster


def nightly(folder, saved):
    """A store at its first version, with new documents waiting, and what a whole run makes of them."""
    (folder / "corpus").mkdir()
    config, store = folder / "job.toml", folder / "store"
    job = "[retrain]\ncorpus='corpus'\nsource='ru'\ntarget='en'\nstore='store'\nmax_bleu_drop=5\n"
    config.write_text(job + "[corpus]\nshard_pairs=2000\n[tune]\nrounds=1\nheld_out_pairs=200\n")
    toy.write_tsv(folder / "corpus/a.tsv", toy.pairs(300))
    finished("retrain", "--config", config)
    shutil.copytree(store, saved)
    toy.write_tsv(folder / "corpus/b.tsv", toy.pairs(30, seed=2))
    old, whole = content(store), started("retrain", "--config", config)
    lines = len(whole.communicate()[1].splitlines())
    new = content(store)
    assert old != new

    def reset():
        shutil.rmtree(store)
        shutil.copytree(saved, store)

    reset()
    return SimpleNamespace(
        command=("retrain", "--config", config), store=store, old=old, new=new, lines=lines, reset=reset
    )


def test_the_driver_killed_at_twenty_random_moments(tmp_path):
    job, chance, kills = nightly(tmp_path, tmp_path / "saved"), random.Random(0), 0
    while kills < 20:
        for _ in range(4):  # later kills fall in runs that resume
            driver = started(*job.command)
            for _ in range(chance.randrange(1, job.lines)):
                driver.stderr.readline()
            time.sleep(chance.uniform(0, 0.2))
            driver.kill()
            kills += driver.wait() < 0
            live = [each["version"] for each in topicmt.list_models(job.store) if each["live"]]
            assert content(job.store) == (job.old if live == [1] else job.new)
        finished(*job.command)
        assert content(job.store) == job.new
        job.reset()


def test_the_disk_fills(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=500m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        job, failures = nightly(disk, tmp_path / "saved"), 0
        for room in (16_000 * 2**step for step in range(12)):
            subprocess.run(
                ["mount", "-o", f"remount,size={shutil.disk_usage(disk).used + room}", disk], check=True
            )
            driver = started(*job.command)
            log = driver.communicate()[1]
            if driver.returncode == 0:
                break
            failures += 1
            assert driver.returncode == 1 and "No space left" in log.splitlines()[-1]
            assert content(job.store) in (job.old, job.new)
        assert failures >= 3 and content(job.store) == job.new
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)

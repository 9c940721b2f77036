"""Measure how training scales with workers and with the corpus, and what retraining saves. Linux only.

From the repository's root, on a quiet machine:

    python -m benchmarks.scaling CORPUS --source ja --work DIR
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.growing import grow
from benchmarks.measuring import measure, resident_bytes
from examples.cluster import SPARK_HOME, Cluster, spark_environment
from topicmt.fingerprint import text_key

JOBS = ("workers", "tenfold", "retrain")
TOPICMT = sys.executable, "-m", "topicmt"
_SETTINGS = "--properties-file", "conf/spark-cluster.conf", "--executor-cores", "1"
_SAMPLE_SECONDS, _DISK_EVERY = 0.5, 4


def _note_sizes(work: Path, sizes: dict[Path, int]) -> int:
    """Returns the bytes there now."""
    now = {}
    with suppress(OSError):  # stages delete as they go
        for path in work.rglob("[!.]*"):
            if "/." not in str(path).removeprefix(str(work)) and path.is_file():
                now[path] = path.stat().st_size
    sizes |= now
    return sum(now.values())


class Run:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.data, self.work = arguments.corpus.absolute(), arguments.work.absolute()
        self.languages, self.cluster = (arguments.source, arguments.target), Cluster(self.work / "cluster")
        self.recipe, self._on_two_workers = arguments.config, 0.0

    def _train(self, corpus: Path, workers: int, watches_disk: bool = False) -> float:
        """Untuned, from an empty work folder. Prints each stage's peak memory and the bytes that it wrote."""
        stages, model, log = self.work / "stages", self.work / "model", self.work / "log"
        command = [SPARK_HOME / "bin/spark-submit", "--master", self.cluster.start(workers), *_SETTINGS]
        command += ["jobs/train.py", corpus, "--source", self.languages[0], "--target", self.languages[1]]
        command += ["--no-tune", "--out", model, "--work", stages, "--config", self.recipe]
        daemons = [int(path.read_text()) for path in self.cluster.folder.glob("worker-*/pid")]
        peaks, sizes, disk, samples = defaultdict(lambda: [0, 0]), {}, 0, 0
        try:
            with log.open("w") as file:
                started = time.perf_counter()
                driver = subprocess.Popen(
                    command, env=spark_environment(), stdout=file, stderr=file, start_new_session=True
                )
                while driver.poll() is None:
                    text, memory = log.read_text(), resident_bytes()
                    now = memory[driver.pid], max(memory[daemon] for daemon in daemons)
                    for stage in set(re.findall(r"(\w+): started", text)) - set(
                        re.findall(r"(\w+): done", text)
                    ):
                        peaks[stage] = list(map(max, peaks[stage], now))
                    if watches_disk and (samples := samples + 1) % _DISK_EVERY == 0:
                        disk = max(disk, _note_sizes(stages, sizes))
                    time.sleep(_SAMPLE_SECONDS)
                seconds = time.perf_counter() - started
            if driver.returncode:
                raise SystemExit(f"Training failed. See {log}.")
        finally:
            self.cluster.stop()
        print(f"\n{corpus}, {workers} worker(s): {seconds:.0f} s, {disk / 1e9:.1f} GB of work folder at most")
        print(*log.read_text().splitlines()[-2:], sep="\n")
        self._show_stages(peaks, sizes, json.loads((model / "run.json").read_text())["seconds"])
        for folder in (stages, model):
            shutil.rmtree(folder)
        return seconds

    def _show_stages(self, peaks: dict, sizes: dict[Path, int], seconds: dict[str, float]) -> None:
        written = Counter()
        for path, size in sizes.items():
            stage = path.relative_to(self.work / "stages").parts[0].partition("-")[0]
            written[stage.replace("pieces", "tokenise")] += size
        print("| Stage | Seconds | Driver GB | Worker GB | GB written |")
        for stage, (driver, worker) in peaks.items():
            figures = " | ".join(f"{each / 1e9:.2f}" for each in (driver, worker, written[stage]))
            print(f"| {stage} | {seconds[stage]:.0f} | {figures} |", flush=True)

    def _baseline(self) -> float:
        if not self._on_two_workers:
            slice_ = self.work / "slice.parquet"
            pq.write_table(pq.read_table(self.data / "train.parquet")[:20_000], slice_)
            self._train(slice_, 2)  # so that each worker has its kernels
            self._on_two_workers = self._train(self.data / "train.parquet", 2)
        return self._on_two_workers

    def workers(self) -> None:
        two = self._baseline()
        print(
            f"Two workers against one: {self._train(self.data / 'train.parquet', 1) / two:.2f}x (target 1.7x)"
        )

    def tenfold(self) -> None:
        grown = self.work / "tenfold"
        if not grown.exists():
            grow(self.data / "train.parquet", self.languages, 10, grown)
        once = self._baseline()
        ratio = self._train(grown, 2, watches_disk=True) / once
        print(f"Ten times the pairs: {ratio:.1f}x the time (targets 11x, 1 GB of driver, 4 GB a worker)")

    def _retrain(self, store: str) -> float:
        config = self.work / "retrain" / f"{store}.toml"
        job = {"corpus": "corpus", "dev": str(self.data / "dev.parquet"), "store": store}
        job |= {"source": self.languages[0], "target": self.languages[1]}
        table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in job.items())
        config.write_text(f"[retrain]\n{table}\n{Path(f'conf/{self.recipe}.toml').read_text()}")
        cost = measure(*TOPICMT, "retrain", "--config", config)
        record = json.loads(cost.output)
        record.get("drift", {}).pop("clusters", None)
        print(f"{cost.wall:.1f} s: {record}", flush=True)
        return cost.wall

    def retrain(self) -> None:
        """One document in twenty arrives later, as a new file."""
        folder, table = self.work / "retrain", pq.read_table(self.data / "train.parquet")
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "corpus").mkdir(parents=True)
        is_late = [text_key(name) % 20 == 0 for name in table["doc_id"].to_pylist()]
        pq.write_table(table.filter(pc.invert(is_late)), folder / "corpus/early.parquet")
        self._retrain("warm")
        self._retrain("warm")
        pq.write_table(table.filter(is_late), folder / "corpus/late.parquet")
        warm, cold = self._retrain("warm"), self._retrain("cold")
        scores = [
            json.loads(
                measure(*TOPICMT, "evaluate", folder / store, self.data / "test.parquet", "--json").output
            )["bleu"]
            for store in ("warm", "cold")
        ]
        print(f"Retraining: {cold / warm:.2f}x as fast as from nothing (target 2x)")
        print(f"Test BLEU: {scores[0]:.2f} against {scores[1]:.2f} (target: within 0.2)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train, dev and test.parquet")
    parser.add_argument("--source", required=True)
    parser.add_argument("--target", default="en")
    parser.add_argument("--config", default="fast", help="a recipe")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    run = Run(given)
    for name in given.jobs:
        getattr(run, name)()

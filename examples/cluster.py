"""A Spark standalone cluster on this machine's loopback: a master, and workers with one core each.

    python examples/cluster.py start [--workers N] [--folder DIR]    prints the master's URL
    python examples/cluster.py stop [--folder DIR]

Each worker is a process of its own, with its own folders for Spark, temporary files and kernels.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pyspark

from topicmt.native.jit import cache_folder
from topicmt.pipeline.spark import find_java

LOOPBACK = "127.0.0.1"
SPARK_HOME = Path(pyspark.__file__).parent
_JAVA_OPTIONS = "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1"
_START_SECONDS = 120


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


def spark_environment() -> dict[str, str]:
    """For the cluster's processes, and for drivers."""
    return os.environ | {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "JAVA_HOME": str(find_java().parent.parent),
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    @property
    def url(self) -> str:
        return (self.folder / "url").read_text()

    def _start(self, name: str, program: str, arguments: list[str], ready: str) -> None:
        home = self.folder / name
        (home / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)
        environment = spark_environment() | {
            "SPARK_DAEMON_MEMORY": "256m",
            "SPARK_DAEMON_JAVA_OPTS": f"{_JAVA_OPTIONS} -Dhome={name}",
            "SPARK_LOCAL_DIRS": str(home / "tmp"),
            "TMPDIR": str(home / "tmp"),
            "TOPICMT_CACHE": str(home / "cache"),
        }
        command = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{program}", "--host", LOOPBACK]
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--webui-port", "0", *arguments],
                cwd=home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (home / "pid").write_text(str(process.pid))
        deadline = time.monotonic() + _START_SECONDS
        while ready not in (home / "log").read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The {name} did not start. See {home / 'log'}.")
            time.sleep(0.1)

    def start_worker(self, number: int) -> None:
        name = f"worker-{number}"
        # As an image would bring them: kernels compiled for the same install path need no compiling again.
        kernels = self.folder / name / "cache"
        shutil.copytree(cache_folder(), kernels, dirs_exist_ok=True, ignore=shutil.ignore_patterns("models"))
        arguments = [
            "--cores",
            "1",
            "--memory",
            "1g",
            "--work-dir",
            str(self.folder / name / "work"),
            self.url,
        ]
        self._start(name, "worker.Worker", arguments, "Successfully registered")

    def start(self, workers: int) -> str:
        self.stop()
        port = free_port()
        try:
            self._start("master", "master.Master", ["--port", str(port)], "ALIVE")
            (self.folder / "url").write_text(f"spark://{LOOPBACK}:{port}")
            for number in range(workers):
                self.start_worker(number)
        except BaseException:
            self.stop()
            raise
        return self.url

    def kill(self, name: str) -> None:
        """A daemon with its executors, unless its process id has since gone to another program."""
        pid = (self.folder / name / "pid").read_text()
        command = subprocess.run(
            ["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True
        ).stdout
        if f"-Dhome={name}" in command:
            with suppress(ProcessLookupError):
                os.killpg(int(pid), signal.SIGKILL)
        (self.folder / name / "pid").unlink()

    def stop(self) -> None:
        for path in self.folder.glob("*/pid"):
            self.kill(path.parent.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--folder", type=Path, default=Path("build/cluster"))
    given = parser.parse_args()
    if given.action == "start":
        print(Cluster(given.folder).start(given.workers))
    else:
        Cluster(given.folder).stop()

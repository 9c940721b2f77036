import json
import subprocess
import sys
from pathlib import Path

from examples.cluster import SPARK_HOME, spark_environment
from topicmt.store.fetching import live_model
from topicmt.store.locations import files_in, located
from topicmt.store.manifest import MODEL, verify

ROOT = Path(__file__).parents[2]
SECONDS = 900


def started(*arguments):
    line = [sys.executable, "-m", "topicmt", *map(str, arguments)]
    return subprocess.Popen(
        line, env=spark_environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finished(*arguments):
    process = started(*arguments)
    output, log = process.communicate(timeout=SECONDS)
    assert process.returncode == 0, log
    return output


def submitted(master, job, *arguments, options=(), status=0):
    line = [
        SPARK_HOME / "bin/spark-submit",
        "--master",
        master,
        *options,
        ROOT / f"jobs/{job}.py",
        *arguments,
    ]
    run = subprocess.run(
        list(map(str, line)), env=spark_environment(), capture_output=True, text=True, timeout=SECONDS
    )
    assert run.returncode == status, run.stdout + run.stderr[-3000:]
    return run.stdout + run.stderr


def content(location):
    """The checksum of every file, each checked, and the weights."""
    model = live_model(located(location))
    verify(model, MODEL)
    weights = {path.name: path.read_bytes() for path in files_in(model / "weights")}
    return json.loads((model / "manifest.json").read_bytes()), weights

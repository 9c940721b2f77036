"""Real servers, all on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyarrow.fs import S3FileSystem

from examples.cluster import LOOPBACK, Cluster, free_port
from tests import toy
from tests.cluster.running import finished


@pytest.fixture(scope="session")
def cluster(reference, tmp_path_factory):
    """After the reference has compiled the kernels, which the workers are given."""
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    started.start(2)
    yield started
    started.stop()


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """A corpus of twelve shards, and its model from `local[1]`."""
    folder = tmp_path_factory.mktemp("reference")
    corpus = toy.write_tsv(folder / "train.tsv", toy.pairs(1200))
    dev = toy.write_tsv(folder / "dev.tsv", toy.pairs(6, seed=1))
    options = [
        "--source=ru",
        "--target=en",
        "--set=corpus.shard_pairs=1200",
        "--set=tune.rounds=1",
        "--set=align.model1_iterations=1",
        "--set=align.hmm_iterations=1",
    ]
    finished("train", corpus, "--dev", dev, *options, "--out", folder / "model", "--master=local[1]")
    return SimpleNamespace(corpus=corpus, dev=dev, options=options, model=folder / "model")


def _wait_for_bucket(system, server):
    for _ in range(120):
        try:
            system.create_dir("bucket")
            with system.open_output_stream("bucket/ready") as file:
                return file.write(b"yes")
        except OSError:
            assert server.poll() is None
            time.sleep(0.5)
    raise TimeoutError("SeaweedFS did not start")


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """SeaweedFS with an empty bucket, which the environment then names."""
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    user = {
        "name": "test",
        "credentials": [{"accessKey": "key", "secretKey": "secret"}],
        "actions": ["Admin"],
    }
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    ports = [
        f"-{name}={free_port()}"
        for part in ("master", "volume", "filer")
        for name in (f"{part}.port", f"{part}.port.grpc")
    ]
    command = [Path(sys.prefix) / "seaweedfs/bin/weed", "server", f"-dir={folder}", f"-ip={LOOPBACK}", *ports]
    command += [
        "-s3",
        f"-s3.port={port}",
        f"-s3.port.grpc={free_port()}",
        "-s3.port.iceberg=0",
        "-s3.config=users.json",
    ]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=500", "-volume.max=40"]
    with (folder / "log").open("w") as log, pytest.MonkeyPatch.context() as patch:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)
        try:
            for name, value in {
                "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
                "AWS_ACCESS_KEY_ID": "key",
                "AWS_SECRET_ACCESS_KEY": "secret",
                "AWS_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }.items():
                patch.setenv(name, value)
            endpoint = os.environ["AWS_ENDPOINT_URL"]
            _wait_for_bucket(
                S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True),
                server,
            )
            yield "s3://bucket"
        finally:
            os.killpg(server.pid, signal.SIGKILL)

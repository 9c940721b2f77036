"""The work folder. A stage's output is addressed by its inputs, settings and code, so it can be reused."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from pydantic import BaseModel

from topicmt.errors import InputError
from topicmt.fingerprint import code_fingerprint, fingerprint
from topicmt.pipeline.spark import Spark
from topicmt.store.attempts import is_device
from topicmt.store.locations import is_remote, remove, resolved
from topicmt.store.locking import LOCK, exclusive
from topicmt.store.manifest import read_json, write_json

log = logging.getLogger(__name__)
DONE = "done.json"
_STAGE_NAME = re.compile(r"[a-z_]+-[0-9a-f]{20}")


class Stage(NamedTuple):
    folder: Path
    summary: dict[str, Any]

    def part(self, kind: str, number: int) -> Path:
        return part_of(self.folder, kind, number)


def part_of(folder: Path, kind: str, number: int) -> Path:
    """Where one task's output goes."""
    return folder / kind / f"{number:05}"


def _identity(value: Any) -> Any:
    if isinstance(value, Stage):
        return value.folder.name
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, list | tuple):
        return [_identity(each) for each in value]
    return str(value) if isinstance(value, PurePath) else value


class Work:
    def __init__(self, folder: Path, spark: Spark) -> None:
        self.folder, self.spark = folder, spark
        self.seconds: dict[str, float] = {}
        self._locks: dict[Path, threading.Lock] = {}  # of each stage seen, which two threads may ask for

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        log.info(f"{name}: started")
        started = time.perf_counter()
        yield
        seconds = time.perf_counter() - started
        self.seconds[name] = round(self.seconds.get(name, 0) + seconds, 1)
        log.info(f"{name}: done in {seconds:.1f} s")

    def run(self, function: Callable[..., dict[str, Any]], *inputs: Any) -> Stage:
        """function(spark, folder, *inputs), which returns a summary, unless that has been done."""
        name = function.__name__
        folder = (
            self.folder / f"{name}-{fingerprint(code_fingerprint(function.__module__), _identity(inputs))}"
        )
        is_new = folder not in self._locks
        with self._locks.setdefault(folder, threading.Lock()):
            if not (folder / DONE).exists():
                remove(folder)
                folder.mkdir(mode=0o700)
                with self.timing(name):
                    write_json(folder / DONE, function(self.spark, folder, *inputs))
            elif is_new:
                log.info(f"{name}: already done")
        return Stage(folder, read_json(folder / DONE))

    def finished(self, name: str) -> Stage | None:
        """A stage of an earlier run."""
        done = self.folder / name / DONE
        return Stage(done.parent, read_json(done)) if done.exists() else None

    def keep_only(self, kept: set[Path]) -> None:
        """Delete every other stage and tokenised piece."""
        parents = {each.parent for each in kept}
        for folder in [each for each in self.folder.iterdir() if _STAGE_NAME.fullmatch(each.name)]:
            for path in set(folder.iterdir() if folder in parents else [folder]) - kept:
                if (path / DONE).is_file():
                    remove(path / DONE)  # first, so that what a kill leaves of it is not trusted
                remove(path)


@contextmanager
def working_in(
    given: str | PathLike[str] | None, out: Path, spark: Spark, keep: bool = False
) -> Iterator[Work]:
    """The folder given, or one beside `out`. That one is kept only to resume from."""
    beside = Path.cwd() / f"{out.name}-{os.getpid()}" if is_device(out) else out
    default = out / ".work" if is_remote(out) else beside.with_name(f".{beside.name}.work")
    folder = resolved(given) if given else default
    if not is_remote(folder) and not is_remote(out) and folder.is_relative_to(out):
        raise InputError(f"The work folder {folder} lies inside {out}, which is replaced. Name another.")
    with exclusive(
        folder, f"Another run is using {folder}. Wait for it, or name another folder with --work."
    ):
        finished, spark.must_see = False, folder / LOCK
        try:
            yield Work(folder, spark)
            finished = not keep
        finally:
            spark.must_see = None
            if not given and (finished or not any(folder.glob(f"*/{DONE}"))):
                remove(folder)

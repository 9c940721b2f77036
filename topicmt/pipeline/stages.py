"""The work folder. A stage's output is addressed by its inputs, settings and code, so it can be reused."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from pydantic import BaseModel

from topicmt.errors import InputError
from topicmt.fingerprint import code_fingerprint, fingerprint
from topicmt.native.jit import Array
from topicmt.pipeline.spark import Spark
from topicmt.store.arrays import join_arrays
from topicmt.store.attempts import is_device
from topicmt.store.locations import Location, is_remote, remove, resolved
from topicmt.store.locking import exclusive
from topicmt.store.manifest import WORK_MARK, read_json, write_json
from topicmt.store.versions import is_store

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


def join_parts(folder: Path, kind: str, count: int, name: str, out: Path) -> Array:
    """Write the tasks' arrays of one name to `out`, end to end. Returns their bounds."""
    return join_arrays([part_of(folder, kind, number) for number in range(count)], name, out)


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
        """function(spark, folder, *inputs), which returns a summary, unless that has been done.

        A path counts by its name, so a stage that reads the user's files also takes their `checksums`.
        """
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
                _remove_stages(path)


def _remove_stages(folder: Path) -> None:
    """Their marks go first, so that what a kill leaves of them is not trusted."""
    for mark in [mark for depth in range(3) for mark in folder.glob("*/" * depth + DONE)]:
        remove(mark)
    remove(folder)


@contextmanager
def working_in(given: Location | None, out: Path, spark: Spark, keep: bool = False) -> Iterator[Work]:
    """The folder given, or one beside `out`. That one is kept only to resume from."""
    beside = Path.cwd() / f"{out.name}-{os.getpid()}" if is_device(out) else out
    is_in_store = is_remote(out) or is_store(out)
    default = out / ".work" if is_in_store else beside.with_name(f".{beside.name}.work")
    folder = resolved(given) if given else default
    if (
        folder != default
        and is_remote(folder) == is_remote(out)
        and folder.parts[: len(out.parts)] == out.parts
    ):
        raise InputError(f"The work folder {folder} lies inside {out}, which is replaced. Name another.")
    with exclusive(
        folder, f"Another run is using {folder}. Wait for it, or name another folder with --work."
    ):
        finished, spark.must_see = False, folder / WORK_MARK
        write_json(folder / WORK_MARK, {})
        try:
            yield Work(folder, spark)
            finished = not keep
        finally:
            spark.must_see = None
            if not given and (finished or not any(folder.glob(f"*/{DONE}"))):
                _remove_stages(folder)

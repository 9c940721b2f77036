"""The work folder. A stage's output is addressed by its inputs, settings and code, so it can be reused."""

import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from topicmt.errors import InputError
from topicmt.fingerprint import code_fingerprint, fingerprint
from topicmt.pipeline.spark import Spark
from topicmt.store.attempts import is_device
from topicmt.store.manifest import read_json, write_json
from topicmt.store.publishing import exclusive

log = logging.getLogger(__name__)
_DONE = "done.json"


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
    return str(value) if isinstance(value, Path) else value


class Work:
    def __init__(self, folder: Path, spark: Spark) -> None:
        self.folder, self.spark = folder, spark
        self.seconds: dict[str, float] = {}
        self._seen: set[Path] = set()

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
        if not (folder / _DONE).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            with self.timing(name):
                write_json(folder / _DONE, function(self.spark, folder, *inputs))
        elif folder not in self._seen:
            log.info(f"{name}: already done")
        self._seen.add(folder)
        return Stage(folder, read_json(folder / _DONE))


@contextmanager
def working_in(
    given: str | PathLike[str] | None, out: Path, spark: Spark, keep: bool = False
) -> Iterator[Work]:
    """The folder given, or one beside `out`. That one is kept only to resume from."""
    beside = Path.cwd() / f"{out.name}-{os.getpid()}" if is_device(out) else out
    folder = Path(given).expanduser().resolve() if given else beside.with_name(f".{beside.name}.work")
    if folder.is_relative_to(out):
        raise InputError(f"The work folder {folder} lies inside {out}, which is replaced. Name another.")
    with exclusive(
        folder, f"Another run is using {folder}. Wait for it, or name another folder with --work."
    ):
        finished = False
        try:
            yield Work(folder, spark)
            finished = not keep
        finally:
            if not given and (finished or not any(folder.glob(f"*/{_DONE}"))):
                shutil.rmtree(folder, ignore_errors=True)

"""Running tasks on Spark: a caller's session, spark-submit's, or a local one of our own."""

import math
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from topicmt.errors import SetupError
from topicmt.fingerprint import package_fingerprint
from topicmt.pipeline.tasks import Setting, add, add_in_order, guarded
from topicmt.store.s3 import settings_for_tasks

Result = TypeVar("Result")

_OLDEST_JAVA = 17
_INSTALL_JAVA = "Install one, for example with: sudo apt-get install default-jre-headless"
_SHARDS_THAT_FIT, _MOST_BYTES_WITHOUT_JVM = 4, 2_000_000
_FAN_IN = 8  # the most results that the driver, or a task, adds up
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": _LOOPBACK,
    "spark.driver.bindAddress": _LOOPBACK,
    # The JVM only hands out tasks, so it should start quickly and stay small.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
}


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def find_java() -> Path:
    """The first that is new enough: JAVA_HOME's, the one that `make` installed, or the PATH's."""
    homes = [Path(home) for home in (os.environ.get("JAVA_HOME"), f"{sys.prefix}/jre") if home]
    for java in filter(
        None, [*(shutil.which("java", path=home / "bin") for home in homes), shutil.which("java")]
    ):
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
        version = re.search(r'version "(\d+)', banner)
        if version and int(version[1]) >= _OLDEST_JAVA:
            return Path(java).resolve()
    raise SetupError(f"Spark needs Java {_OLDEST_JAVA} or later. {_INSTALL_JAVA}")


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


class Spark:
    """Starts on first use, so a run whose stages are all done starts no JVM."""

    def __init__(
        self, master: str | None = None, session: SparkSession | None = None, optional: bool = False
    ) -> None:
        """If `optional` and nobody asked for Spark, a job of one task runs here, without a JVM."""
        self._context = session.sparkContext if session else SparkContext._active_spark_context
        self._is_ours = self._context is None
        self._master, self._starting = master, threading.Lock()
        self._last_master: str | None = None
        self.must_see: Path | None = None  # a folder that tasks need, to check that they have it
        self._is_asked_for = master is not None or not self._is_ours or _is_submitted()
        self._most_tasks_here = 1 if optional and not self._is_asked_for else 0
        if self._is_ours and not _is_submitted():
            self._master = master or "local[*]"
            if not optional:
                find_java()  # to fail before any work

    def expect(self, input_bytes: int) -> None:
        """Unless Spark was asked for, a run that would be over before a JVM had started runs here."""
        if not self._is_asked_for:
            self._most_tasks_here = sys.maxsize if input_bytes <= _MOST_BYTES_WITHOUT_JVM else 0

    @property
    def master(self) -> str | None:
        """None if no task has gone to Spark."""
        return self._context.master if self._context else self._last_master

    def _start(self) -> SparkContext:
        environment = {} if _is_submitted() else {"JAVA_HOME": str(find_java().parent.parent)}
        if (self._master or "").startswith("local") and not _is_submitted():
            environment |= {"SPARK_LOCAL_IP": _LOOPBACK, "SPARK_LOCAL_HOSTNAME": "localhost"}
        with _environment(environment):
            if _is_submitted():
                SparkContext._ensure_initialized()  # so that the settings are spark-submit's
            settings = SparkConf().setIfMissing("spark.app.name", "topicmt")
            settings.setIfMissing("spark.ui.showConsoleProgress", "false")
            if self._master:
                settings.setMaster(self._master)
            if not settings.get("spark.master", "local").startswith("local"):
                return SparkContext(conf=settings)
            for name, value in _LOCAL_SETTINGS.items():
                settings.setIfMissing(name, value)
            # Each core has its own worker, so libraries should not start threads of their own.
            for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
                settings.setIfMissing(f"spark.executorEnv.{name}", "1")
            with _environment({"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}):
                return SparkContext(conf=settings)

    def _collect(self, job: Callable[[Any, Callable[..., Any]], Any], task: Callable[..., Any]) -> list[Any]:
        try:
            with self._starting:
                self._context = self._context or self._start()
            is_local = re.fullmatch(r"local(\[.*\])?", self._context.master or "")
            setting = Setting(
                None if is_local else package_fingerprint(), settings_for_tasks(), self.must_see
            )
            results = job(self._context, partial(guarded, setting, task)).collect()
        except Py4JError as error:
            if "No module named 'topicmt'" in str(error):
                raise SetupError("The executors' Python lacks topicmt. Install it there.") from error
            raise RuntimeError(f"Spark failed: {_cause(error)}") from error
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def map(self, function: Callable[..., Result], items: Sequence[Any], *arguments: Any) -> list[Result]:
        """function(*arguments, item) for each item, as one job with a task for each."""
        if len(items) <= self._most_tasks_here:
            return [function(*arguments, item) for item in items]
        return self._collect(
            lambda context, task: context.parallelize(items, len(items)).map(task),
            partial(function, *arguments),
        )

    def aside(self, function: Callable[..., Result], shards: int, *arguments: Any) -> Result:
        """function(*arguments), which holds a vocabulary or a sample: a task, unless the corpus is small."""
        if shards <= _SHARDS_THAT_FIT:
            return function(*arguments)
        return self.map(function, arguments[-1:], *arguments[:-1])[0]

    def map_partitions(
        self, function: Callable[[tuple[int, Iterator[Any]]], Result], rows: Any
    ) -> list[Result]:
        """function((number, rows)) for each partition of an RDD."""
        return self._collect(
            lambda _, task: rows.mapPartitionsWithIndex(lambda *each: [task(each)]), function
        )

    def sum(self, function: Callable[..., Result], items: Sequence[Any], *arguments: Any) -> Result:
        """Like `map`, with the results added in an order that depends only on their number."""
        if len(items) <= max(_FAN_IN, self._most_tasks_here):
            sums = self.map(function, items, *arguments)
            while len(sums) > 1:
                sums = [reduce(add, sums[first : first + _FAN_IN]) for first in range(0, len(sums), _FAN_IN)]
            return sums[0]

        def tree(context: SparkContext, task: Callable[..., Any]) -> Any:
            count = len(items)
            sums = context.parallelize(list(enumerate(items)), count).mapValues(task)
            while count > 1:
                count = math.ceil(count / _FAN_IN)
                sums = sums.partitionBy(count, _group_of).mapPartitionsWithIndex(add_in_order)
            return sums.values()

        return self._collect(tree, partial(function, *arguments))[0]

    def start_closing(self) -> None:
        """Stopping takes a second, which the caller need not wait for."""
        threading.Thread(target=self.close).start()

    def close(self) -> None:
        with self._starting:
            if self._is_ours and self._context:
                self._last_master = self._context.master
                self._context.stop()
                self._context = None


def _group_of(number: int) -> int:
    return number // _FAN_IN


def _cause(error: Exception) -> str:
    """The Python error inside a task, or else the JVM's own first words."""
    lines = str(error).splitlines()
    named = [line.strip(": ") for line in lines if re.match(r"[\w.]+Error\b|: [\w.]+Exception", line)]
    return next((line for line in named if "Error:" in line), (named or lines)[0])

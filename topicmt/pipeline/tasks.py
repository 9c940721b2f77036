"""What runs on an executor around each task."""

import gc
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from topicmt.errors import InputError, SetupError
from topicmt.fingerprint import package_fingerprint
from topicmt.store.s3 import use_settings


class Setting(NamedTuple):
    """What a task may count on."""

    code: str | None  # the driver's, unless it is on the same machine
    s3: dict[str, str]
    must_see: Path | None

    def check(self) -> None:
        use_settings(self.s3)
        if self.code and self.code != package_fingerprint():
            raise SetupError("An executor has another version of topicmt than the driver. Install the same.")
        if self.code and self.must_see and not self.must_see.exists():
            raise InputError(
                f"An executor cannot see {self.must_see}. On a cluster, name storage that all share: "
                "s3://BUCKET/FOLDER, or a file system mounted at the same path. See --work."
            )


def guarded(setting: Setting, function: Callable[[Any], Any], item: Any) -> Any:
    """Bad input would fail every retry alike, so it travels back as a value, with its message whole."""
    gc.disable()  # tasks make millions of small lists and no cycles
    try:
        setting.check()
        return function(item)
    except (InputError, SetupError) as error:
        return error
    finally:
        gc.enable()


def add(left: Any, right: Any) -> Any:
    """Arrays, counters, or tuples of them."""
    if failures := [each for each in (left, right) if isinstance(each, Exception)]:
        return failures[0]
    if not isinstance(left, tuple):
        return left + right
    return getattr(type(left), "_make", tuple)(map(add, left, right))


def add_in_order(number: int, numbered: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    yield number, reduce(add, (value for _, value in sorted(numbered, key=lambda each: each[0])))

"""A path on S3, with as much of pathlib's interface as reading corpora and work folders takes."""

import io
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Any, NoReturn, Self

from topicmt.errors import SetupError

_VARIABLES = {
    "endpoint_override": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "access_key": ("AWS_ACCESS_KEY_ID",),
    "secret_key": ("AWS_SECRET_ACCESS_KEY",),
    "session_token": ("AWS_SESSION_TOKEN",),
}
_BUFFER_BYTES = 1 << 16
_drivers_settings: dict[str, str] = {}  # on an executor: what the task brought


def use_settings(settings: dict[str, str]) -> None:
    _drivers_settings.clear()
    _drivers_settings.update(settings)


def _own_settings() -> dict[str, str]:
    found = {key: next(filter(None, map(os.environ.get, names)), "") for key, names in _VARIABLES.items()}
    return {key: value for key, value in found.items() if value}


def settings_for_tasks() -> dict[str, str]:
    """Nothing, unless this process has used S3."""
    return _own_settings() if _connect.cache_info().currsize else {}


def _settings() -> dict[str, str]:
    own = _own_settings()
    has_keys = "access_key" in own
    return {
        key: value for key, value in _drivers_settings.items() if not (has_keys and key == "session_token")
    } | own


@cache
def _connect(bucket: str, **settings: str) -> Any:
    try:
        from pyarrow import fs
    except ModuleNotFoundError as error:  # the slim install
        raise SetupError("S3 needs pyarrow: pip install pyarrow") from error
    if not settings.keys() & {"endpoint_override", "region"}:
        settings["region"] = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(**settings)


class S3Path(PurePosixPath):
    """/bucket/key. A folder exists only as the start of its files' keys."""

    def __str__(self) -> str:
        return "s3:/" * self.is_absolute() + super().__str__()

    def __fspath__(self) -> NoReturn:
        raise TypeError(f"{self} is on S3, but only a local path will do here.")

    @property
    def _system(self) -> Any:
        return _connect(self.parts[1], **_settings())

    @property
    def _key(self) -> str:
        return "/".join(self.parts[1:])

    def _kind(self) -> str:
        return self._system.get_file_info(self._key).type.name if self._key else "NotFound"

    def exists(self) -> bool:
        return self._kind() != "NotFound"

    def is_file(self) -> bool:
        return self._kind() == "File"

    def is_dir(self) -> bool:
        return self._kind() == "Directory"

    def stat(self) -> SimpleNamespace:
        info = self._system.get_file_info(self._key)
        if not info.is_file:
            raise FileNotFoundError(2, "No such file or directory", str(self))
        return SimpleNamespace(st_size=info.size, st_mtime_ns=info.mtime_ns)

    def _listing(self, recursive: bool) -> list[Any]:
        from pyarrow.fs import FileSelector

        selector = FileSelector(self._key, allow_not_found=True, recursive=recursive)
        return self._system.get_file_info(selector) if self._key else []

    def iterdir(self) -> Iterator[Self]:
        return (self / info.base_name for info in self._listing(False))

    def files(self) -> list[Self]:
        return [type(self)("/", info.path) for info in self._listing(True) if info.is_file]

    def glob(self, pattern: str) -> Iterator[Self]:
        first, _, rest = pattern.partition("/")
        if first == "**":
            folders = (type(self)("/", info.path) for info in self._listing(True) if not info.is_file)
            found = [self, *folders]
        elif rest and not set(first) & set("*?["):
            found = [self / first]
        else:
            found = [path for path in self.iterdir() if fnmatchcase(path.name, first)]
        for path in found:
            yield from path.glob(rest) if rest else [path]

    def open(self, mode: str) -> Any:
        if mode == "wb":
            return self._system.open_output_stream(self._key, compression=None)
        return io.BufferedReader(self._system.open_input_file(self._key), _BUFFER_BYTES)

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def remove(self) -> None:
        if (kind := self._kind()) != "NotFound":
            (self._system.delete_file if kind == "File" else self._system.delete_dir)(self._key)

    def mkdir(self, **_: Any) -> None:
        pass

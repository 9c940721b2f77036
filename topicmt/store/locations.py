"""Files and folders, whether local or on S3."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import cast

from topicmt.errors import InputError
from topicmt.store.s3 import S3Path

Location = str | PathLike[str]
_ON_S3 = re.compile(r"s3a?:/+(.+)")  # pathlib leaves one slash of the two
_OTHER_SCHEME = re.compile(r"(hdfs|gs|abfss?|wasbs?|dbfs|https?):/")
_CHUNK_BYTES = 1 << 23
REQUESTS_AT_ONCE = 16


def located(location: Location) -> Path:
    """An absolute path. An S3Path passes for a Path."""
    if remote := _ON_S3.fullmatch(str(location)):
        return cast(Path, S3Path("/", remote[1]))
    if other := _OTHER_SCHEME.match(str(location)):
        raise InputError(f"{location}: {other[1]} is not read. Use s3://, or a path where it is mounted.")
    return Path(re.sub("^file:/+", "/", str(location))).expanduser().absolute()


def is_remote(path: Path) -> bool:
    return isinstance(path, S3Path)


def local(location: Location) -> Path:
    path = located(location)
    if is_remote(path):
        raise InputError(f"{path} is on S3, but this must be a local path.")
    return path


def resolved(location: Location) -> Path:
    path = located(location)
    return path if is_remote(path) else path.resolve()


def files_in(folder: Path) -> list[Path]:
    """At any depth, in order, but for hidden ones: unfinished attempts and locks."""
    found = folder.files() if isinstance(folder, S3Path) else filter(Path.is_file, folder.rglob("*"))
    depth = len(folder.parts)
    return sorted(path for path in found if not any(part.startswith(".") for part in path.parts[depth:]))


def remove(path: Path) -> None:
    """A file or a folder, if it is there."""
    if isinstance(path, S3Path):
        path.remove()
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def copy_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if is_remote(source) or is_remote(destination):
        with source.open("rb") as reader, destination.open("wb") as writer:
            shutil.copyfileobj(reader, writer, _CHUNK_BYTES)
    else:
        shutil.copyfile(source, destination)


def copy_folder(source: Path, destination: Path) -> None:
    files = files_in(source)
    if not files:
        raise FileNotFoundError(f"{source} is missing or empty")
    copies = [destination.joinpath(*path.parts[len(source.parts) :]) for path in files]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(copy_file, files, copies))

"""Writing so that no reader ever sees half of a file or folder."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from topicmt.errors import InputError
from topicmt.store.locations import copy_file, copy_folder, is_remote, local, remove


@contextmanager
def attempt(path: Path) -> Iterator[Path]:
    """A private, local name to write a file or folder under. It becomes `path` if the block succeeds.

    Tasks are deterministic, so when two attempts race, either's folder may stay. On S3 a folder's files
    appear one by one, so no reader may look before the job that writes it has ended.
    """
    if is_remote(path):
        with tempfile.TemporaryDirectory(prefix="topicmt-") as folder:
            yield (private := Path(folder) / "attempt")
            (copy_folder if private.is_dir() else copy_file)(private, path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    private = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex}")
    try:
        yield private
        try:
            private.replace(path)
        except OSError:
            if not (path.is_dir() and private.is_dir()):
                raise
    finally:
        remove(private)


def flush(*paths: Path) -> None:
    """Through to the disk, to outlast a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_parents(path: Path) -> None:
    for parent in () if is_remote(path) else path.absolute().parents:
        if parent.is_file():
            raise InputError(f"Cannot write {path}: {parent} is a file.")


def is_device(path: Path) -> bool:
    """Something to write through, not to replace: a pipe, a terminal, or wherever /dev/stdout leads."""
    if is_remote(path):
        return False
    named = str(path.absolute()).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return named or (path.exists() and not (path.is_file() or path.is_dir()))


def check_output_file(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    check_parents(local(path))
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write to.")
    if path.is_file() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also an input, which would be lost. Name another file to write to.")


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """A file that a user named. It is replaced only once it is whole."""
    if is_device(path):
        with path.open("ab") as file:
            yield file
        return
    with attempt(path.resolve()) as private, private.open("wb") as file:
        if path.exists():
            shutil.copymode(path, private)
        yield file

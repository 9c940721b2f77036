"""Lines from a file or standard input, and to a file or standard output."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from topicmt.corpus.lines import checked_encoding, decode_lines, read_lines
from topicmt.errors import InputError
from topicmt.store.arrays import attempt
from topicmt.text.tokenising import MAX_LINE_CHARACTERS


def _is_standard(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def input_lines(path: Path | None, encoding: str | None) -> Iterator[str]:
    if path and not _is_standard(path):
        return read_lines(path, checked_encoding(encoding), MAX_LINE_CHARACTERS)
    # A reader of our own: Python aborts at exit if a thread is still waiting on sys.stdin.
    own = open(sys.stdin.fileno(), "rb", closefd=False)
    return decode_lines(own, "standard input", checked_encoding(encoding), MAX_LINE_CHARACTERS)


@contextmanager
def output(path: Path | None, inputs: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    """A file is replaced only once it is whole."""
    if path is None or _is_standard(path):
        yield sys.stdout
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write to.")
    if path.exists() and not path.is_file():  # a device or a pipe
        with path.open("w", encoding="utf-8") as file:
            yield file
        return
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also the input, which would be lost. Name another file to write to.")
    with attempt(path.resolve()) as private, private.open("w", encoding="utf-8") as file:
        yield file

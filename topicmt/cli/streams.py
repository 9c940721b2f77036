"""Lines from a file or standard input, and to a file or standard output."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from topicmt.corpus.lines import checked_encoding, decode_lines, read_lines
from topicmt.store.attempts import check_output_file, output_file
from topicmt.text.tokenising import MAX_LINE_CHARACTERS


def is_standard(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def input_lines(path: Path | None, encoding: str | None) -> Iterator[str]:
    if path and not is_standard(path):
        return read_lines(path, checked_encoding(encoding), MAX_LINE_CHARACTERS)
    # A reader of our own: Python aborts at exit if a thread is still waiting on sys.stdin.
    own = open(sys.stdin.fileno(), "rb", closefd=False)
    return decode_lines(own, "standard input", checked_encoding(encoding), MAX_LINE_CHARACTERS)


@contextmanager
def output(path: Path | None, inputs: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    if path is None or is_standard(path):
        yield sys.stdout
        return
    check_output_file(path, inputs)
    with output_file(path) as file, io.TextIOWrapper(file, "utf-8", newline="\n") as text:
        yield text

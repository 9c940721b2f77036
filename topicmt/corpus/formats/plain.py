"""Two plain files with a sentence on each line."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from topicmt.corpus.formats.rows import Row
from topicmt.corpus.lines import check_line_ends, read_lines
from topicmt.errors import InputError


def check_equal_length(source: Path, target: Path, encoding: str | None) -> None:
    """Blank lines at the end of one file do no harm."""
    counts, filled = [0, 0], [0, 0]
    for side, path in enumerate((source, target)):
        for counts[side], line in enumerate(read_lines(path, encoding), 1):
            if line.strip():
                filled[side] = counts[side]
    if max(filled) > min(counts):
        for path in (source, target):
            check_line_ends(list(islice(read_lines(path, encoding), 2)), path)
        raise InputError(
            f"{source} has {counts[0]} lines but {target} has {counts[1]}. Each line of one must be the "
            "translation of the same line of the other."
        )


def read_plain_pair(source: Path, target: Path, encoding: str | None) -> Iterator[Row]:
    pairs = zip_longest(read_lines(source, encoding), read_lines(target, encoding), fillvalue="")
    return (Row(line, *pair) for line, pair in enumerate(pairs, 1))

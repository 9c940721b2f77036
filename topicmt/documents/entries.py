"""What a file to translate looks like, whatever its format."""

from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple

from topicmt.corpus.formats.inline import Piece
from topicmt.documents.tags import Tagged


class Entry(NamedTuple):
    line: int
    source: Tagged
    fill: Callable[[list[Piece]], None]  # puts a translation in the file, marked as the machine's
    document: str | None = None
    existing: Sequence[Piece] = ()  # a translation that the file already has, which stays
    doubt: str | None = None  # why that one is not a finished translation


class Document(NamedTuple):
    entries: list[Entry]
    write: Callable[[BinaryIO], object]


def text_entry(
    line: int,
    source: str,
    fill: Callable[[str], object],
    document: str | None = None,
    existing: str = "",
    doubt: str | None = None,
) -> Entry:
    """For formats without inline elements."""

    def fill_pieces(pieces: list[Piece]) -> None:
        fill("".join(map(str, pieces)))

    return Entry(line, Tagged([source]), fill_pieces, document, [existing] if existing.strip() else (), doubt)

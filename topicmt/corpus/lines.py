"""Bytes to lines of text. Only LF ends a line."""

import codecs
import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from topicmt.errors import InputError

log = logging.getLogger(__name__)
_UNDECODED = re.compile("[\udc80-\udcff]")
MAX_RECORD_CHARACTERS = 50_000_000
LINES_TO_JUDGE = 200  # a file's language by


def checked_encoding(encoding: str | None) -> str | None:
    try:
        name = encoding and codecs.lookup(encoding).name
        "a".encode(name or "ascii")  # refuses codecs such as base64
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Try utf-8, utf-16, cp932 or gb18030.") from None
    # What Windows saves as Shift-JIS is code page 932.
    return {"utf-8": "utf-8-sig", "shift_jis": "cp932"}.get(name or "", name)


def declared_encoding(declaration: re.Pattern[bytes], head: bytes, path: Path) -> str | None:
    """What a file's first bytes say that it is in. A byte order mark overrules them."""
    if head.startswith(codecs.BOM_UTF8) or not (declared := declaration.search(head)):
        return None
    name = declared[1].decode()
    try:
        encoding = checked_encoding(name)
    except InputError as error:
        raise InputError(f"{path}: {error} Name the file's own with --encoding.") from None
    # Saving as UTF-8 leaves the declaration as it was, and a one-byte encoding would read that as nonsense.
    as_utf_8 = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    if encoding != "utf-8-sig" and not as_utf_8.isascii() and "\ufffd" not in as_utf_8:
        log.warning(f"{path} declares {name}, but is read as the UTF-8 that it looks like. See --encoding.")
        return None
    return encoding


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A file's bytes, unpacked if it is named .gz."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or is not gzip ({error}). Copy it again.") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def format_suffix(path: Path) -> str:
    return unpacked(path).suffix.lower()


def unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _as_text(file: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    encoding = encoding or json.detect_encoding(file.peek(4)[:4])  # type: ignore[attr-defined]
    return io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="\n")


def decode_blocks(file: IO[bytes], name: object, encoding: str | None) -> Iterator[str]:
    """Text in pieces of bounded size, for formats in which a whole file may be one line."""
    text, line = _as_text(file, encoding), 1
    try:
        while block := text.read(1 << 16):
            if undecoded := not block.isascii() and _UNDECODED.search(block):
                line += block.count("\n", 0, undecoded.start())
                raise _undecodable(name, f"line {line}", text.encoding)
            line += block.count("\n")
            yield block
    except UnicodeError as error:
        raise _undecodable(name, f"line {line} or later", text.encoding) from error


def decode_lines(
    file: IO[bytes], name: object, encoding: str | None = None, limit: int = MAX_RECORD_CHARACTERS
) -> Iterator[str]:
    """Lines without their ends, as they arrive. Without `encoding`: UTF-8, or what a byte order mark says."""
    text, number = _as_text(file, encoding), 0
    try:
        for number, line in enumerate(iter(partial(text.readline, limit + 2), ""), 1):
            line = line.removesuffix("\n").removesuffix("\r")
            if len(line) > limit:
                raise InputError(f"{name}, line {number}: longer than the limit of {limit:,} characters.")
            if not line.isascii() and _UNDECODED.search(line):
                raise _undecodable(name, f"line {number}", text.encoding)
            yield line
    except UnicodeError as error:
        raise _undecodable(name, f"after line {number}", text.encoding) from error


def check_line_ends(head: list[str], path: Path) -> None:
    if len(head) == 1 and head[0].count("\r") > 1:
        raise InputError(f"{path}: its lines end in CR alone. Save it with LF or CRLF line ends.")


def _undecodable(name: object, place: str, encoding: str) -> InputError:
    return InputError(
        f"{name}, {place}: the bytes are not valid {encoding.removesuffix('-sig')}. Mend the line, or name "
        "the file's encoding with --encoding (such as shift_jis, gb18030 or cp1252)."
    )


def read_lines(path: Path, encoding: str | None = None, limit: int = MAX_RECORD_CHARACTERS) -> Iterator[str]:
    with opened(path) as file:
        yield from decode_lines(file, path, encoding, limit)

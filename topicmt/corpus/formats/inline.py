"""The inside of a TMX, XLIFF or TBX segment: text, elements around text, and codes."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from lxml import etree

from topicmt.corpus.formats.xml import Element, name_of
from topicmt.errors import InputError

# What these hold is the original file's markup, not text. The nameless are comments.
_CODES = {"bpt", "ept", "ph", "it", "ut", "x", "bx", "ex", "sc", "ec", "sm", "em", "cp", ""}
_BREAK_TYPE = re.compile(r"(?:x-|\w+:)?(?:html-)?(?:[lpc]b|br|tab|nbsp|(?:line|page)?-?break)", re.IGNORECASE)
_BREAK_CODE = re.compile(
    r"\s+\Z|</?(?:\w+:)?(?:br|hr|p|li|td|div|tab|cr)\b|\\(?:line|par|tab|page|[nrt~])(?![a-z])|&nbsp;",
    re.IGNORECASE,
)
_SPACES = re.compile("[ \t\r\n]{2,}|[\t\r\n]")


class Mark(NamedTuple):
    kind: Literal["open", "close", "code"]
    element: Element


Piece = str | Mark


def pieces_of(segment: Element) -> Iterator[Piece]:
    yield segment.text or ""
    opened = [(segment, iter(segment))]
    while opened:
        element = next(opened[-1][1], None)
        if element is None:
            closed, _ = opened.pop()
            if opened:
                yield from (Mark("close", closed), closed.tail or "")
        elif element.tag is etree.Entity:
            raise InputError(
                f"{segment.getroottree().docinfo.URL}, line {segment.sourceline}: the entity {element.text} "
                "is not expanded. Write its text in its place."
            )
        elif name_of(element) in _CODES:
            yield from (Mark("code", element), element.tail or "")
        else:
            yield from (Mark("open", element), element.text or "")
            opened.append((element, iter(element)))


@lru_cache(1)
def _original_data(unit: Element) -> dict[str, str]:
    return {data.get("id"): data.text or "" for data in unit.iterfind("{*}originalData/{*}data")}


def native_code(code: Element) -> str:
    """The markup that a code stands for. XLIFF 2 keeps it apart from the segment."""
    if reference := code.get("dataRef"):
        return _original_data(next(code.iterancestors("{*}unit"), code)).get(reference, "")
    return code.text or ""


def is_break(mark: Mark) -> bool:
    code, name = mark.element, name_of(mark.element)
    if mark.kind != "code" or not name:
        return False
    kinds = (code.get(attribute, "") for attribute in ("type", "ctype", "subType"))
    forms = (native_code(code), code.get("equiv-text", ""), code.get("equiv", ""))
    return name == "cp" or any(map(_BREAK_TYPE.fullmatch, kinds)) or any(map(_BREAK_CODE.match, forms))


def plain_text(pieces: Iterable[Piece]) -> str:
    text = "".join(piece if isinstance(piece, str) else " " * is_break(piece) for piece in pieces)
    return _SPACES.sub(" ", text).strip()


def text_of(segment: Element | None) -> str:
    return "" if segment is None else plain_text(pieces_of(segment))

"""Writing any file's entries as TMX 1.4."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from lxml import etree
from lxml.builder import E

from topicmt.corpus.formats.inline import Mark, Piece, is_break, native_code
from topicmt.corpus.formats.rows import MACHINE_MADE, Reading
from topicmt.corpus.formats.tmx import MACHINE_AUTHOR, UNREVIEWED_PROPERTY
from topicmt.corpus.formats.xml import XML_LANG, Element, name_of
from topicmt.documents.entries import Document, Entry
from topicmt.documents.languages import xml_tag
from topicmt.documents.tags import span_of
from topicmt.errors import InputError

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ANNOTATIONS = ("mrk", "sm", "em", "")  # they stand for nothing in the original file


def _starts(pieces: list[Piece]) -> dict[int, int]:
    """For both marks of each whole pair, where the pair starts."""
    opened: dict[object, int] = {}
    starts: dict[int, int] = {}
    for at, piece in enumerate(pieces):
        if isinstance(piece, Mark) and (span := span_of(piece)):
            if span[1]:
                opened[span[0]] = at
            elif (start := opened.pop(span[0], None)) is not None:
                starts |= {start: start, at: start}
    return starts


def _segment(pieces: Iterable[Piece], numbers: dict[object, str]) -> Element:
    """`numbers` is shared by a unit's two sides, so that their codes match up."""
    kept = [piece for piece in pieces if isinstance(piece, str) or name_of(piece.element) not in _ANNOTATIONS]
    starts = _starts(kept)

    def code(at: int, mark: Mark) -> Element:
        element, span = mark.element, span_of(mark)
        native = native_code(element) if mark.kind == "code" else ""
        if starts.get(at, at) != at:
            return E.ept(native, i=str(starts[at] + 1))
        key = name_of(element), element.get("id") or element.get("rid") or at
        number = numbers.setdefault(key, str(len(numbers) + 1))
        if at in starts:
            return E.bpt(native, i=str(at + 1), x=number)
        if span is None or name_of(element) == "ph":
            return E.ph(native, {"type": "lb"} if is_break(mark) and not native else {}, x=number)
        return E.it(native, pos="begin" if span[1] else "end", x=number)

    return E.seg(*(piece if isinstance(piece, str) else code(at, piece) for at, piece in enumerate(kept)))


def _unit(entry: Entry, translation: Sequence[Piece], languages: Sequence[str]) -> Element:
    unit = E.tu()
    if entry.document:
        unit.append(E.prop(entry.document, type="x-doc_id"))
    if not entry.existing or entry.doubt == MACHINE_MADE:
        unit.set("creationid", MACHINE_AUTHOR)
        unit.append(E.prop(MACHINE_MADE, type="x-origin"))
    elif entry.doubt:
        unit.append(E.prop(entry.doubt, type=UNREVIEWED_PROPERTY))
    numbers: dict[object, str] = {}
    for language, pieces in zip(languages, (entry.source.pieces, translation), strict=True):
        if pieces:
            unit.append(E.tuv(_segment(pieces, numbers), {XML_LANG: language}))
    return unit


def as_tmx(document: Document, reading: Reading, path: Path) -> Document:
    entries = [entry for entry in document.entries if entry.source.text.strip()]
    for entry in entries:
        texts = (entry.source.text, entry.document, *entry.existing)
        if forbidden := _FORBIDDEN.search("".join(text for text in texts if isinstance(text, str))):
            raise InputError(
                f"{path}, line {entry.line}: TMX cannot hold U+{ord(forbidden[0]):04X}. Remove it."
            )
    translations = {at: entry.existing for at, entry in enumerate(entries)}
    languages = [xml_tag(language) for language in reading[:2]]

    def write(file: BinaryIO) -> None:
        header = {
            "creationtool": "topicmt",
            "creationtoolversion": version("topicmt"),
            "segtype": "block",
            "o-tmf": "topicmt",
            "adminlang": "en",
            "srclang": languages[0],
            "datatype": "unknown",
        }
        with etree.xmlfile(file, encoding="UTF-8") as xml:
            xml.write_declaration()
            with xml.element("tmx", version="1.4"):
                xml.write("\n", E.header(header), "\n")
                with xml.element("body"):
                    for at, entry in enumerate(entries):
                        xml.write("\n", _unit(entry, translations[at], languages))
                    xml.write("\n")
        file.write(b"\n")

    filling = [entry._replace(fill=partial(translations.__setitem__, at)) for at, entry in enumerate(entries)]
    return Document(filling, write)

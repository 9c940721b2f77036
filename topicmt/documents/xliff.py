"""Filling in the targets of XLIFF 1.x and 2.x."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

from lxml import etree

from topicmt.corpus.formats.inline import Piece, pieces_of, text_of
from topicmt.corpus.formats.rows import UNTRANSLATED, Reading
from topicmt.corpus.formats.xliff import (
    UNITS,
    Segment,
    document_of,
    is_unit,
    languages_of,
    segment_marks,
    segments_of,
)
from topicmt.corpus.formats.xml import XML_LANG, XML_SPACE, Element, child, inherited, name_of, parse_whole
from topicmt.documents.entries import Document, Entry
from topicmt.documents.languages import check_languages, xml_tag
from topicmt.documents.protection import Protection
from topicmt.documents.tags import Item, Tagged

_WRAPPING = re.compile(r"(?<![ \t])[ \t]*+\n[ \t\n]*[ \t]")


def _replace_content(target: Element, pieces: Iterable[Piece]) -> None:
    del target[:]
    target.text = None
    parent, previous = target, None
    for piece in pieces:
        if isinstance(piece, str) and previous is None:
            parent.text = (parent.text or "") + piece or None
        elif isinstance(piece, str):
            previous.tail = (previous.tail or "") + piece  # type: ignore[union-attr]
        elif piece.kind == "open":
            original, previous = piece.element, None
            parent = etree.SubElement(parent, original.tag, original.attrib, original.nsmap)
        elif piece.kind == "close":
            parent, previous = parent.getparent(), parent
        else:
            previous = deepcopy(piece.element)
            previous.tail = None
            parent.append(previous)


def _target_beside(source: Element, language: str) -> Element:
    """The target that follows a <source> or <seg-source>, made if there is none."""
    holder = source.getparent()
    if (target := child(holder, "target")) is None:
        target = holder.makeelement(etree.QName(etree.QName(source).namespace, "target"))
        if source.get(XML_SPACE):
            target.set(XML_SPACE, source.get(XML_SPACE))
        if source.get(XML_LANG):
            target.set(XML_LANG, language)
        last = next(holder.iterchildren("{*}seg-source"), source)
        last.addnext(target)
        target.tail, last.tail = last.tail, holder.text
    return target


class _Unit:
    def __init__(self, unit: Element, language: str) -> None:
        self._unit, self._language = unit, language
        self._is_version_2 = name_of(unit) == "unit"
        self._segments = list(segments_of(unit))
        self._marks: dict[str | None, Element] = {}  # a segmented target's, by `mid`
        self._is_prepared = False

    def _prepare_version_2(self) -> None:
        self._unit.getroottree().getroot().set("trgLang", self._language)
        for segment in self._segments:
            if segment.ignorable and segment.target is None:
                _replace_content(_target_beside(segment.source, self._language), pieces_of(segment.source))

    def _prepare_marks(self, target: Element) -> None:
        """Gives the target each of the source's segments, and what lies between them."""
        if not segment_marks(target):
            _replace_content(target, pieces_of(child(self._unit, "seg-source")))
            for mark, segment in zip(segment_marks(target), self._segments, strict=True):
                if segment.translatable and text_of(mark):
                    _replace_content(mark, ())
        self._marks = {mark.get("mid"): mark for mark in segment_marks(target)}
        previous = None
        for source in (segment.source for segment in self._segments):
            if source.get("mid") not in self._marks:
                mark = self._marks[source.get("mid")] = target.makeelement(source.tag, source.attrib)
                if previous is None:
                    target.insert(0, mark)
                    mark.tail = source.tail
                else:
                    previous.addnext(mark)
                    mark.tail, previous.tail = previous.tail, self._space_before(source)
            previous = self._marks[source.get("mid")]

    @staticmethod
    def _space_before(mark: Element) -> str | None:
        return None if mark.getprevious() is None else mark.getprevious().tail

    def _prepare_version_1(self) -> None:
        next(self._unit.iterancestors("{*}file"), self._unit).set("target-language", self._language)
        target = _target_beside(next(self._unit.iterchildren("{*}source", "{*}seg-source")), self._language)
        target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
        if self._unit.get("approved"):
            self._unit.set("approved", "no")
        if name_of(self._segments[0].source) == "mrk":
            self._prepare_marks(target)

    def _fill(self, segment: Segment, pieces: list[Piece]) -> None:
        if not self._is_prepared:
            (self._prepare_version_2 if self._is_version_2 else self._prepare_version_1)()
            self._is_prepared = True
        source = segment.source
        target = self._marks[source.get("mid")] if self._marks else _target_beside(source, self._language)
        _replace_content(target, pieces)
        if self._is_version_2:
            source.getparent().attrib.update({"state": "translated", "subState": "topicmt:mt"})
        if segment.trados_status is not None:
            segment.trados_status.attrib.update({"conf": "Draft", "origin": "mt", "origin-system": "topicmt"})

    def entries(self, document: str) -> Iterator[Entry]:
        protection = Protection()
        for segment in self._segments:
            items = protection.items(pieces_of(segment.source), segment.translatable)
            has_text = any(isinstance(item, str) and item.strip() for item in items)
            if segment.ignorable or not (has_text or (segment.translatable and items)):
                continue
            source = Tagged(_unwrapped(items, segment.source))
            fill = partial(self._fill, segment)
            yield Entry(segment.source.sourceline, source, fill, document, _existing(segment), segment.doubt)


def _unwrapped(items: list[Item], source: Element) -> list[Item]:
    """Unless space is preserved, a line break with indentation is only the XML's layout."""
    if inherited(source, XML_SPACE) == "preserve":
        return items
    return [_WRAPPING.sub(" ", item) if isinstance(item, str) else item for item in items]


def _existing(segment: Segment) -> list[Piece]:
    """Tools start a target as a copy of its source, and say so in its state."""
    source, target = text_of(segment.source), text_of(segment.target)
    if segment.target is None or (segment.doubt == UNTRANSLATED and source == target):
        return []
    return list(pieces_of(segment.target)) if target or (len(segment.target) and not source) else []


def open_xliff(path: Path, reading: Reading) -> Document:
    root = parse_whole(path, reading.encoding, "xliff")
    entries: list[Entry] = []
    for unit in list(filter(is_unit, root.iter(*(f"{{*}}{name}" for name in UNITS)))):
        source, target = languages_of(unit)
        check_languages(source, target, reading, f"{path}, line {unit.sourceline}")
        entries += _Unit(unit, target or xml_tag(reading.target)).entries(document_of(unit, path))
    return Document(entries, partial(root.getroottree().write, encoding="UTF-8", xml_declaration=True))

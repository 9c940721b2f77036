"""XLIFF 1.x and 2.x: a unit's segments, and what the file says of each. A `<file>` is a document."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from topicmt.corpus.formats.inline import text_of
from topicmt.corpus.formats.rows import (
    MACHINE_MADE,
    UNREVIEWED,
    UNTRANSLATED,
    Reading,
    Row,
    find_sides,
    no_such_languages,
)
from topicmt.corpus.formats.xml import Element, child, inherited, language_tag, name_of, stream_elements

UNITS = ("trans-unit", "unit")
_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ, _PHRASE = "{MQXliff}", "{http://www.memsource.com/mxlf/2.0}"
_MACHINE = re.compile(r"(?<![a-z])n?mt(?![a-z])|machine", re.IGNORECASE)


class Segment(NamedTuple):
    source: Element  # a <source>, or a <mrk> in a <seg-source>
    target: Element | None
    translatable: bool
    doubt: str | None = None  # why a target that it has is not a finished translation
    ignorable: bool = False
    trados_status: Element | None = None


def is_unit(element: Element) -> bool:
    """Not an extension's element of the same name."""
    return name_of(element.getparent()) in ("file", "body", "group", "bin-unit")


def segment_marks(element: Element | None) -> list[Element]:
    return [] if element is None else [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]


def _doubt_1(unit: Element, target: Element | None) -> str | None:
    attributes = {} if target is None else target.attrib
    state = attributes.get("state", "")
    if unit.get("approved") == "yes" or state in ("final", "signed-off"):
        return None
    origins = [unit.get(f"{_MEMOQ}status", "")]
    if state != "translated":
        origins.append(attributes.get("state-qualifier", ""))
    if unit.get(f"{_PHRASE}confirmed") == "0":
        origins.append(unit.get(f"{_PHRASE}trans-origin", ""))
    if any(map(_MACHINE.search, origins)):
        return MACHINE_MADE
    if state in ("new", "needs-translation"):
        return UNTRANSLATED
    return UNREVIEWED if state.startswith("needs-") else None


def _with_trados_status(segment: Segment, status: Element | None) -> Segment:
    """Trados keeps a status for each segment, where XLIFF 1.2 has one for the unit."""
    if status is None:
        return segment
    doubt = MACHINE_MADE if _MACHINE.search(status.get("origin", "")) else UNREVIEWED
    is_done = status.get("conf", "").startswith(("Translated", "Approved"))
    return segment._replace(
        translatable=segment.translatable and status.get("locked") != "true",
        doubt=None if is_done else doubt,
        trados_status=status,
    )


def _segments_1(unit: Element) -> Iterator[Segment]:
    source, target = child(unit, "source"), child(unit, "target")
    locked = unit.get(f"{_MEMOQ}locked") == "locked" or unit.get(f"{_PHRASE}locked") == "true"
    whole = Segment(
        source, target, inherited(unit, "translate") != "no" and not locked, _doubt_1(unit, target)
    )
    marks = segment_marks(child(unit, "seg-source"))
    targets = {mark.get("mid"): mark for mark in segment_marks(target)}
    if marks and (targets or not text_of(target)):
        statuses = {status.get("id"): status for status in unit.iter(f"{_TRADOS}seg")}
        for mark in marks:
            protected = any(each.get("mtype") == "protected" for each in mark.iterancestors("{*}mrk"))
            segment = Segment(
                mark, targets.get(mark.get("mid")), whole.translatable and not protected, whole.doubt
            )
            yield _with_trados_status(segment, statuses.get(mark.get("mid")))
    elif source is not None:
        yield whole


def _segments_2(unit: Element) -> Iterator[Segment]:
    translatable = inherited(unit, "translate") != "no"
    for part in unit.iterchildren("{*}segment", "{*}ignorable"):
        state = part.get("state")
        doubt = UNTRANSLATED if state == "initial" else None
        if state not in ("reviewed", "final") and _MACHINE.search(part.get("subState", "")):
            doubt = MACHINE_MADE
        if (source := child(part, "source")) is not None:
            yield Segment(source, child(part, "target"), translatable, doubt, name_of(part) == "ignorable")


def segments_of(unit: Element) -> Iterator[Segment]:
    """Suggestions (`alt-trans` and matches) are not among them."""
    return _segments_2(unit) if name_of(unit) == "unit" else _segments_1(unit)


def languages_of(unit: Element) -> tuple[str, str]:
    """The source's and the target's. A file need not name the second."""
    if name_of(unit) == "unit":
        return inherited(unit, "srcLang") or "", inherited(unit, "trgLang") or ""
    source, target = (
        inherited(unit, f"{side}-language") or "".join(map(language_tag, unit.iterchildren(f"{{*}}{side}")))
        for side in ("source", "target")
    )
    return source, target


def document_of(unit: Element, path: Path) -> str:
    """With the file's name, because tools give many documents one `original`, such as word/document.xml."""
    file = next(unit.iterancestors("{*}file"), unit)
    return f"{path.name.partition('.')[0]}:{file.get('original') or file.get('id') or file.sourceline}"


def _is_forward(tags: tuple[str, str], reading: Reading, path: Path) -> bool | None:
    """None for other languages."""
    if not tags[1]:
        return {(0, None): True, (None, 0): False}.get(find_sides(tags[:1], reading, path))  # type: ignore[arg-type]
    return {(0, 1): True, (1, 0): False}.get(find_sides(tags, reading, path))  # type: ignore[arg-type]


def read_xliff(path: Path, reading: Reading) -> Iterator[Row]:
    is_forward = lru_cache(64)(lambda tags: _is_forward(tags, reading, path))
    languages, found = set[str](), False
    for unit in filter(is_unit, stream_elements(path, reading.encoding, ["xliff"], UNITS)):
        tags, document = languages_of(unit), document_of(unit, path)
        languages.update(tags)
        forward = is_forward(tags)
        found = found or forward is not None
        for segment in segments_of(unit):
            if segment.ignorable:
                continue
            source, target = text_of(segment.source), text_of(segment.target)
            rejected = segment.doubt if target else UNTRANSLATED
            if forward is None or not segment.translatable:
                rejected = "other languages" if forward is None else "not to be translated"
            sides = (target, source) if forward is False else (source, target)
            yield Row(segment.source.sourceline, *sides, document, rejected=rejected)
    if languages and not found:
        raise no_such_languages(path, filter(None, languages), reading)

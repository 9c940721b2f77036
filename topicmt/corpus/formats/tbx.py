"""TBX term bases: version 2 (`martif`) and version 3 (`tbx`)."""

import re
from collections.abc import Iterator
from pathlib import Path

from topicmt.corpus.formats.inline import text_of
from topicmt.corpus.formats.rows import Reading, Row, find_sides, no_such_languages
from topicmt.corpus.formats.xml import Element, language_tag, name_of, stream_elements

_STATUS_NAMES = ("administrativeStatus", "normativeAuthorization", "usageStatus")
_RETIRED = re.compile("deprecated|superseded|obsolete|forbidden|not ?recommended", re.IGNORECASE)


def _status(term: Element) -> str:
    """Version 3 may name the element after the category, where version 2 has a `type`."""
    notes = term.getparent().iter("{*}*")
    return " ".join(text_of(note) for note in notes if note.get("type", name_of(note)) in _STATUS_NAMES)


def _terms(sections: list[Element], at: int) -> list[Element]:
    same = (each for each in sections if language_tag(each) == language_tag(sections[at]))
    return [term for section in same for term in section.iter("{*}term") if text_of(term)]


def read_tbx(path: Path, reading: Reading) -> Iterator[Row]:
    """A row for each source term of a concept, with the concept's best target term."""
    languages, found = set[str](), False
    for entry in stream_elements(path, reading.encoding, ("tbx", "martif"), ("termEntry", "conceptEntry")):
        sections = list(entry.iterchildren("{*}langSet", "{*}langSec"))
        tags = list(map(language_tag, sections))
        languages.update(tags)
        source, target = find_sides(tags, reading, f"{path}, line {entry.sourceline}")
        if source is None or target is None:
            continue
        found = True
        if usable := [term for term in _terms(sections, target) if not _RETIRED.search(_status(term))]:
            best = text_of(max(usable, key=lambda term: "preferred" in _status(term).lower()))
            yield from (Row(term.sourceline, text_of(term), best) for term in _terms(sections, source))
    if languages and not found:
        raise no_such_languages(path, languages, reading)

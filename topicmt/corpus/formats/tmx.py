"""TMX 1.1 to 1.4."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from topicmt.corpus.formats.inline import text_of
from topicmt.corpus.formats.rows import (
    MACHINE_MADE,
    UNREVIEWED,
    UNTRANSLATED,
    Reading,
    Row,
    find_columns,
    find_sides,
    no_such_languages,
    row_of,
)
from topicmt.corpus.formats.xml import Element, child, language_tag, stream_elements

MACHINE_AUTHOR = "MT!"  # by which translation tools know machine output
UNREVIEWED_PROPERTY = "x-needs-review"


def _is_machine_made(unit: Element) -> bool:
    """Until someone else has changed it."""
    return (unit.get("changeid") or unit.get("creationid")) == MACHINE_AUTHOR


def read_tmx(path: Path, reading: Reading) -> Iterator[Row]:
    sides_of = lru_cache(256)(lambda tags: find_sides(tags, reading, path))
    labels_of = lru_cache(256)(lambda names: find_columns(names, Reading("", ""), path)[2:])
    languages, found = set[str](), False
    for unit in stream_elements(path, reading.encoding, ["tmx"], ["tu"]):
        variants = list(unit.iterchildren("{*}tuv"))
        tags = tuple(map(language_tag, variants))
        sides = [None if at is None else variants[at] for at in sides_of(tags)]
        if not found:
            languages.update(tags)
            found = None not in sides
        texts = ["" if side is None else text_of(child(side, "seg")) for side in sides]
        properties = {each.get("type", ""): each.text for each in unit.iterchildren("{*}prop")}
        labels = labels_of(("", "", *(name.lower().removeprefix("x-") for name in properties)))
        row = row_of(unit.sourceline, [*texts, *properties.values()], (0, 1, *labels))
        if not all(texts):
            yield row._replace(rejected=UNTRANSLATED)
        elif any(map(_is_machine_made, (unit, *sides))):
            yield row._replace(rejected=MACHINE_MADE)
        else:
            yield row._replace(rejected=UNREVIEWED) if UNREVIEWED_PROPERTY in properties else row
    if languages and not found:
        raise no_such_languages(path, languages, reading)

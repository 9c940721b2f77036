"""PO and MO catalogues. A document is a catalogue, or each source file that its entries name."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polib

from topicmt.corpus.formats.rows import UNTRANSLATED, Reading, Row, is_other_variant
from topicmt.corpus.lines import check_line_ends, declared_encoding, opened, read_lines
from topicmt.errors import InputError
from topicmt.fingerprint import fingerprint
from topicmt.text.languages import language_of

_CHARSET = re.compile(rb"Content-Type:[^\n]*charset=(?!CHARSET|(?i:utf-?8|utf-16|ascii))([-\w]+)")
_UNCLOSED = re.compile(r'^(?:msg\S+ +)?"(?:[^"\\\n]|\\.)*+\\?$', re.MULTILINE)
# polib breaks lines at these too, which gettext does not.
_OTHER_LINE_BREAKS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")

# gettext allows these, and polib does not know them.
_UNSPACED = re.compile(r'^(#(?=[^\s.:,|~])|#[.:,|~](?=[^\s|])|msg[\w\[\]]+(?="))', re.MULTILINE)
_NO_STRING = re.compile(r'^[ \t]*msgid\b.*+(?:\s*+(?:"|msgid_plural).*+)*+(?!\s*+msgstr)', re.MULTILINE)
_ESCAPE = re.compile(r"\\(?:(?P<octal>[0-7]{1,3})|x(?P<hex>[0-9A-Fa-f]{2})|.)")


def _simply_escaped(escape: re.Match[str]) -> str:
    """An ASCII character that was given by its number."""
    number = 7 if escape[0] == r"\a" else int(escape["octal"] or "200", 8)
    character = chr(int(escape["hex"], 16) if escape["hex"] else number)
    is_safe = character.isascii() and character not in "\x1c\x1d\x1e"
    return polib.escape(character) if is_safe else escape[0]


def _ids_are_source(catalogue: Any, reading: Reading, path: Path) -> bool:
    """Whether to translate from the message ids, which are English unless the header says otherwise."""
    source, target = language_of(reading.source), language_of(reading.target)
    tag = catalogue.metadata.get("Language", "")
    translated = language_of(tag)
    if translated is None:
        return target != "en"
    wanted = reading.target if translated == target else reading.source
    if translated not in (source, target) or is_other_variant(tag, wanted):
        raise InputError(
            f"{path} is a catalogue for {tag}, not {reading.source} or {reading.target}. Leave it out."
        )
    return translated == target


def _rows(catalogue: Any, reading: Reading, path: Path) -> Iterator[Row]:
    ids_are_source = _ids_are_source(catalogue, reading, path)
    # Projects give many catalogues one file name, and a path would tie the model to where they lay.
    name = f"{path.name.partition('.')[0]}-{fingerprint(sorted(entry.msgid for entry in catalogue))[:8]}"
    for number, entry in enumerate(catalogue, 1):
        if entry.obsolete:
            continue
        pairs = [(entry.msgid, entry.msgstr)]
        if entry.msgid_plural:
            forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [""]
            pairs = [(entry.msgid, forms[0]), (entry.msgid_plural, forms[min(1, len(forms) - 1)])]
        places = getattr(entry, "occurrences", None)
        fuzzy = "fuzzy" in getattr(entry, "flags", ())
        for original, translation in pairs:
            yield Row(
                getattr(entry, "linenum", None) or number,
                *((original, translation) if ids_are_source else (translation, original)),
                doc_id=f"{name}:{places[0][0]}" if places else name,
                rejected="fuzzy" if fuzzy else None if translation else UNTRANSLATED,
            )


def po_lines(path: Path, encoding: str | None) -> list[str]:
    with opened(path) as file:
        head = file.read(1 << 16)
    return list(read_lines(path, encoding or declared_encoding(_CHARSET, head, path)))


def parse_po(lines: list[str], path: Path) -> Any:
    check_line_ends(lines, path)
    # The last line feed keeps polib from taking short text for a file's name.
    text = "".join(_OTHER_LINE_BREAKS.sub(" ", line) + "\n" for line in lines)
    text = _ESCAPE.sub(_simply_escaped, _UNSPACED.sub(r"\1 ", text))
    try:
        # polib would take the last character for the quote, or merge the message with the next.
        for fault, lacking in ((_UNCLOSED, "closing quote"), (_NO_STRING, "msgstr")):
            if found := fault.search(text):
                raise OSError(f"line {text.count(chr(10), 0, found.start()) + 1} has no {lacking}")
        return polib.pofile(text, encoding="utf-8")
    except (OSError, LookupError) as error:
        raise InputError(f"{path} is not a valid PO file: {error}") from error


def read_po(path: Path, reading: Reading) -> Iterator[Row]:
    return _rows(parse_po(po_lines(path, reading.encoding), path), reading, path)


def read_mo(path: Path, reading: Reading) -> Iterator[Row]:
    with opened(path) as file:
        content = file.read()
    try:
        catalogue = polib.mofile(content, encoding=reading.encoding or polib.detect_encoding(content, True))
    except (OSError, ValueError, struct.error) as error:
        raise InputError(f"{path} is truncated or is not an MO file ({error}).") from error
    return _rows(catalogue, reading, path)

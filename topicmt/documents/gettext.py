"""Filling in a PO or POT file."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from topicmt.corpus.formats.gettext import parse_po, po_lines
from topicmt.corpus.formats.rows import Reading
from topicmt.documents.entries import Document, Entry, text_entry
from topicmt.documents.languages import check_languages, xml_tag
from topicmt.documents.po_editing import PoEditor, field_lines
from topicmt.errors import InputError
from topicmt.text.languages import language_of

_SLAVIC_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"
_PLURAL_FORMS = {
    **dict.fromkeys(("ja", "zh", "ko", "vi", "th", "id"), "nplurals=1; plural=0;"),
    **dict.fromkeys(
        ("en", "de", "nl", "sv", "da", "fi", "es", "it", "pt", "el"), "nplurals=2; plural=(n != 1);"
    ),
    **dict.fromkeys(("ru", "uk", "be"), f"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : {_SLAVIC_FEW});"),
    "pl": f"nplurals=3; plural=(n==1 ? 0 : {_SLAVIC_FEW});",
    "fr": "nplurals=2; plural=(n > 1);",
}
_FORM_COUNT = re.compile(r"nplurals\s*=\s*([1-9])\b")


def _completed(header: dict[str, str], reading: Reading, path: Path) -> dict[str, str]:
    """With what a template leaves open, and the encoding that is written."""
    language = header["Language"] if language_of(header.get("Language", "")) else ""
    check_languages(header.get("X-Source-Language", ""), language, reading, path)
    header = header | {
        "Language": language or xml_tag(reading.target).replace("-", "_"),
        "Content-Type": "text/plain; charset=UTF-8",
    }
    usual = _PLURAL_FORMS.get(language_of(reading.target) or "")
    if usual and not _FORM_COUNT.search(header.get("Plural-Forms", "")):
        header["Plural-Forms"] = usual
    return header


def _entries(message: Any, start: int, form_count: int, editor: PoEditor) -> Iterator[Entry]:
    strings, sources = {"msgstr": message.msgstr}, [(message.msgid, ["msgstr"])]
    if message.msgid_plural:
        given = message.msgstr_plural
        numbers = sorted({*range(form_count), *filter(given.get, given)})
        strings = {f"msgstr[{number}]": given.get(number, "") for number in numbers}
        names = list(strings)
        sources = [(message.msgid, names[:1]), (message.msgid_plural, names[1:])]
        if form_count == 1:  # the only form serves every number
            sources = [(message.msgid_plural, names)]

    def fill(names: list[str], text: str) -> None:
        strings.update(dict.fromkeys(names, text))
        editor.set_strings(start, strings)
        if not message.fuzzy:
            editor.mark_fuzzy(start)

    for source, names in sources:
        empty = [name for name in names if not strings[name]]
        existing = "" if empty else strings[names[0]]
        if empty or existing.strip():
            doubt = "fuzzy" if message.fuzzy else None
            yield text_entry(start + 1, source, partial(fill, empty), None, existing, doubt)


def open_po(path: Path, reading: Reading) -> Document:
    lines = po_lines(path, reading.encoding)
    catalogue, editor = parse_po(lines, path), PoEditor(lines)
    header = _completed(catalogue.metadata, reading, path)
    header_text = "".join(f"{name}: {value}\n" for name, value in header.items())
    header_start = next(filter(editor.is_header, editor.starts), None)
    above = ['msgid ""', *field_lines("msgstr", header_text), ""] if header_start is None else []
    if header_start is not None and header != catalogue.metadata:
        editor.set_strings(header_start, {"msgstr": header_text})
    starts = [start for start in editor.starts if start != header_start]
    messages = [message for message in catalogue if not message.obsolete]
    if len(starts) != len(messages):
        raise InputError(f"{path} is not a valid PO file: a message is incomplete. Check it with msgfmt.")
    declared = _FORM_COUNT.search(header.get("Plural-Forms", ""))
    entries: list[Entry] = []
    for start, message in zip(starts, messages, strict=True):
        if message.msgid_plural and not declared:
            raise InputError(f"{path}, line {start + 1}: a plural needs a Plural-Forms header. Add one.")
        entries += _entries(message, start, int(declared[1]) if declared else 1, editor)

    def write(file: BinaryIO) -> None:
        file.writelines(f"{line}\n".encode() for line in (*above, *editor.lines()))

    return Document(entries, write)

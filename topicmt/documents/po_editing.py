"""Changing a PO file's lines in place. Writing it anew would rewrap strings and drop some comments."""

import re
from collections.abc import Iterator

import polib

_KEYWORD = re.compile(r"\s*(msgctxt|msgid_plural|msgid|msgstr)\b")


def _quoted(text: str) -> str:
    return '"' + re.sub("[\x00-\x1f]", lambda control: f"\\{ord(control[0]):03o}", polib.escape(text)) + '"'


def field_lines(name: str, text: str) -> list[str]:
    lines = [_quoted(line) for line in re.findall(r"[^\n]+\n?|\n", text)]
    return [f"{name} {lines[0]}"] if len(lines) == 1 else [f'{name} ""', *lines]


class PoEditor:
    """A message is known by its start: the index of its `msgid` line."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._replaced: dict[int, list[str]] = {}
        self._new_flags: set[int] = set()
        self.starts = [at for at in range(len(lines)) if self._keyword(at) == "msgid"]

    def _keyword(self, at: int) -> str | None:
        keyword = _KEYWORD.match(self._lines[at])
        return keyword[1] if keyword else None

    def _first_field(self, start: int) -> int:
        at = start - 1
        while at >= 0 and self._lines[at].lstrip().startswith('"'):
            at -= 1
        return at if at >= 0 and self._keyword(at) == "msgctxt" else start

    def is_header(self, start: int) -> bool:
        follows = (self._keyword(at) for at in range(start + 1, len(self._lines)) if self._lines[at].strip())
        is_empty = self._lines[start].split() == ["msgid", '""'] and next(follows, "msgstr") == "msgstr"
        return is_empty and self._first_field(start) == start

    def set_strings(self, start: int, strings: dict[str, str]) -> None:
        """In place of the message's `msgstr` fields."""
        last, in_strings = start, False
        for at in range(start + 1, len(self._lines)):
            keyword, line = self._keyword(at), self._lines[at].strip()
            if keyword in ("msgctxt", "msgid") or line.startswith("#"):
                break
            in_strings |= keyword == "msgstr"
            if line and in_strings:
                self._replaced[at] = []
            elif line:
                last = at
        fields = (line for name, text in strings.items() for line in field_lines(name, text))
        self._replaced[last] = [self._lines[last], *fields]

    def mark_fuzzy(self, start: int) -> None:
        """Flags come after comments, and before previous ids and the context."""
        first = self._first_field(start)
        while first and self._lines[first - 1].startswith("#|"):
            first -= 1
        for at in range(first - 1, -1, -1):
            if self._lines[at].startswith("#,"):
                self._replaced[at] = ["#, fuzzy," + self._lines[at][2:]]
                return
            if not self._lines[at].startswith("#") or self._lines[at].startswith("#~"):
                break
        self._new_flags.add(first)

    def lines(self) -> Iterator[str]:
        for at, line in enumerate(self._lines):
            if at in self._new_flags:
                yield "#, fuzzy"
            yield from self._replaced.get(at, [line])

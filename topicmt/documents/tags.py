"""Inline elements to the plain tags that the translator keeps, and back."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

from topicmt.corpus.formats.inline import Mark, Piece
from topicmt.corpus.formats.xml import name_of

Item = Piece | list[Piece]  # a list is protected content, which moves as one
_TAG = re.compile(r"(</?g\d+/?>)")
_ENDS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_STARTS = set(_ENDS.values())


def span_of(mark: Mark) -> tuple[object, bool] | None:
    """What a mark shares with its partner, and whether it is the start. None if it stands alone."""
    element, name = mark.element, name_of(mark.element)
    if mark.kind != "code":
        return element, mark.kind == "open"
    if name in _STARTS or name in _ENDS:
        key = element.get("startRef") or element.get("rid") or element.get("id")
        return (_ENDS.get(name, name), key), name in _STARTS
    if name == "it":
        return element, element.get("pos") != "close"
    # Starts without an end keep their order.
    return (element, True) if name and element.get("canReorder", "yes") != "yes" else None


def _is_nested(pieces: Iterable[Piece]) -> bool:
    opened = []
    for mark in (piece for piece in pieces if isinstance(piece, Mark)):
        if mark.kind == "open":
            opened.append(mark.element)
        elif mark.kind == "close" and not (opened and opened.pop() is mark.element):
            return False
    return True


class Tagged:
    """A source as the translator sees it."""

    def __init__(self, items: Sequence[Item]) -> None:
        taken = set(re.findall(r"g\d+", "".join(item for item in items if isinstance(item, str)).lower()))
        names = (name for number in count(1) if (name := f"g{number}") not in taken)
        started: dict[object, str] = {}
        self._tags: dict[str, list[Piece]] = {}
        parts = []
        for item in items:
            if not isinstance(item, str):
                span = span_of(item) if isinstance(item, Mark) else None
                if span is None:
                    tag = f"<{next(names)}/>"
                elif span[1]:
                    started[span[0]] = next(names)
                    tag = f"<{started[span[0]]}>"
                else:
                    tag = f"</{started.pop(span[0], None) or next(names)}>"
                self._tags[tag] = [item] if isinstance(item, Mark) else item
            parts.append(item if isinstance(item, str) else tag)
        self.text = "".join(parts)
        self.pieces = [piece for item in items for piece in (item if isinstance(item, list) else [item])]

    def restored(self, text: str) -> list[Piece] | None:
        """A translation with the elements in place of their tags. None if they would not be the source's."""
        parts = _TAG.split(text)
        if Counter(part for part in parts if part in self._tags) != Counter(self._tags.keys()):
            return None
        pieces = [piece for part in parts if part for piece in self._tags.get(part, [part])]
        return pieces if _is_nested(pieces) else None

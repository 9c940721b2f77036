"""Reading an unknown word as known ones, in languages that join nouns (after Koehn and Knight 2003)."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

_WEST = ("", "e", "n", "s", "en", "er", "es", "em", "ern")
_NORTH = ("", "a", "e", "n", "s", "t", "ar", "en", "er", "et", "or", "na", "ne")
ENDINGS = dict.fromkeys(("de", "nl", "af"), _WEST) | dict.fromkeys(("sv", "da", "no", "nb", "nn"), _NORTH)
# What a first part gains, or has lost: Arbeit-s-raum, Schleif(en)-scheibe.
_JOINTS = (("", ""), ("", "e"), ("", "en"), ("s", ""), ("n", ""), ("en", ""), ("es", ""))
_SHORTEST_PART, _MOST_PARTS, _LONGEST_WORD = 4, 3, 60


class Part(NamedTuple):
    written: str
    word: str
    uses: float


def _commonest(written: str, changes: tuple[tuple[str, str], ...], uses_of: Callable[[str], float]) -> Part:
    stems = (
        written.lower().removesuffix(old) + new
        for old, new in changes
        if written.endswith(old) and len(written) - len(old) >= _SHORTEST_PART
    )
    forms = (Part(written, form, uses_of(form)) for stem in stems for form in (stem, stem.capitalize()))
    return max(forms, key=lambda part: part.uses)


def known_parts(word: str, language: str, uses_of: Callable[[str], float]) -> list[Part]:
    """The fewest known words that make it up, and then the commonest. Failing that, none."""
    inflections = tuple((old, new) for old in ENDINGS[language] for new in ENDINGS[language])

    def readings(rest: str, parts: int) -> Iterator[list[Part]]:
        if parts == 1:
            last = _commonest(rest, _JOINTS[:1], uses_of)
            last = last if last.uses else _commonest(rest, inflections, uses_of)
            yield from [[last]] if last.uses else []
            return
        for cut in range(_SHORTEST_PART, len(rest) - _SHORTEST_PART + 1):
            if (first := _commonest(rest[:cut], _JOINTS, uses_of)).uses:
                yield from ([first, *others] for others in readings(rest[cut:], parts - 1))

    if _SHORTEST_PART < len(word) <= _LONGEST_WORD and word.isalpha() and word[1:].islower():
        for parts in range(1, _MOST_PARTS + 1):
            if found := list(readings(word, parts)):
                return max(found, key=lambda reading: math.prod(part.uses for part in reading))
    return []

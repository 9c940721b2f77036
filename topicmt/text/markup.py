"""Inline tags: taken out of a text before it is translated, and put back around the same words.

A tag that stands alone between words may mean a word, so it stays in the text, as a stand-in. Places are
counted in the characters of the normalised text, without its spaces.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from topicmt.text.boundaries import Span
from topicmt.text.normalising import normalise
from topicmt.text.sharing import STAND_IN
from topicmt.text.tokenising import is_segmented

_ATTRIBUTE = r"""\s++[-\w:.]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?"""
_TAG = re.compile(rf"<(/?)([A-Za-z][-\w:.]*+)(?:{_ATTRIBUTE})*+\s*+(/?)>|<!--[^<>]*-->|{STAND_IN}", re.ASCII)
_SHORT_PAIR, _CHARACTERS = (
    r"<(\w{1,9})>[-+−]?[\w.,]{0,7}[\w+−-]</\1>",
    r"[A-Za-z0-9](?:[.,]?[A-Za-z0-9]){0,15}+",
)
_GLUED = re.compile(rf"(?<![A-Za-zÀ-ӿ0-9])(?:{_CHARACTERS})?(?:{_SHORT_PAIR}(?:{_CHARACTERS})?){{1,20}}")
_HOLDS_WORD = re.compile(r"[^\W\d_]{2}[a-zà-ӿ]{2}|[^\0-ӿ−]")
_NAMELESS = re.compile("()()().+")
_BLOCK = re.compile("(?i)t[dhr]|li|d[dt]|p|div|br|h[1-6]|option")


@dataclass
class Element:
    """A pair of tags, or one that stands at a sentence's edge or within a word."""

    opening: str
    start: int
    closing: str = ""
    end: int = 0
    children: list["Element"] = field(default_factory=list)
    is_glued: bool = False  # to the word before it, as a footnote's mark is


class Marked(NamedTuple):
    text: str  # without the elements
    elements: list[Element]  # the outermost ones
    stand_ins: list[str]  # what each stands for
    glued_halves: frozenset[str] = frozenset()  # lone opening or closing tags without a space on the inside


def _pair_up(tags: list[re.Match[str]]) -> dict[int, int]:
    """The number of each closing tag by that of its opening one, and the other way round."""
    partners, opened, waiting = {}, list[int](), Counter[str]()
    for number, tag in enumerate(tags):
        if tag[2] and not tag[1] and not tag[3]:
            opened.append(number)
            waiting[tag[2]] += 1
        elif tag[1] and waiting[tag[2]]:
            while (name := tags[opened[-1]][2]) != tag[2]:  # such as <br>, which nothing closes
                waiting[name] -= 1
                opened.pop()
            waiting[name] -= 1
            partners[number] = opened.pop()
            partners[partners[number]] = number
    return partners


def _tags(text: str) -> list[re.Match[str]]:
    """Words without values, as in "a <b and c> d", are attributes only if something closes the tag."""
    found = list(_TAG.finditer(text)) if "<" in text or STAND_IN in text else []
    closed = {tag[2] for tag in found if tag[1]}
    return [
        tag
        for tag in found
        if not tag[2] or tag[2] in closed or "=" in tag[0] or len(tag[0].strip("</> ").split()) == 1
    ]


def tags_in(text: str) -> list[str]:
    return [tag[0] for tag in _tags(text)]


def _is_formula(run: re.Match[str]) -> bool:
    """H<sub>2</sub>O and 10<sup>3</sup> are copied whole: without their tags they would be other tokens."""
    parts = list(filter(None, _TAG.sub(" ", run[0]).split(" ")))
    plain = "".join(parts)
    return len(parts) > 1 and any(map(str.isdigit, plain)) and not any(map(_HOLDS_WORD.search, parts))


def _marks(text: str) -> list[re.Match[str]]:
    """The tags, and the formulas that hold some. A formula has no name, as a comment has none."""
    tags = _tags(text)
    if not tags:
        return []
    in_tags = {at for tag in tags for at in range(tag.start() + 1, tag.end())}
    runs = (run for run in _GLUED.finditer(text) if run.start() not in in_tags and _is_formula(run))
    formulas = [whole for run in runs if (whole := _NAMELESS.match(text, *run.span()))]
    in_formulas = {at for formula in formulas for at in range(*formula.span())}
    return sorted(
        [*formulas, *(tag for tag in tags if tag.start() not in in_formulas)], key=lambda mark: mark.start()
    )


def _is_letter(character: str) -> bool:
    return character.isalnum() and not is_segmented(character)


def without_markup(text: str) -> Marked:
    tags = _marks(text)
    if not tags:
        return Marked(text, [], [])
    bounds = [0, *(at for tag in tags for at in tag.span()), len(text)]
    parts = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    lengths = [len(normalise(part).replace(" ", "")) for part in parts]
    filled, partners = list(accumulate(lengths)), _pair_up(tags)
    # Tags that cross each other all stay in the text, where their order is kept.
    crossed = any(tag[1] and number not in partners for number, tag in enumerate(tags))
    kept, stand_ins, parents = [parts[0]], list[str](), [Element("", 0)]
    left, glued_halves = "", set()
    next_characters = [part[:1] for part in parts[1:]]
    for number in reversed(range(len(tags) - 1)):
        next_characters[number] = next_characters[number] or next_characters[number + 1]
    for number, tag in enumerate(tags):
        place, partner = filled[number] + len(stand_ins), partners.get(number, number)
        left, right = parts[number][-1:] or left, next_characters[number]
        is_block = bool(tag[2] and _BLOCK.fullmatch(tag[2]))
        in_word = bool(tag[2]) and not is_block and left.isalpha() and _is_letter(left) and right.islower()
        is_whole = bool(tag[3]) or not crossed
        # The translation's own spaces fall outside a pair, so one is added only where the source had both.
        at_start, at_end = place == 0, filled[number] == filled[-1]
        before, after = parts[number][-1:].isspace(), parts[number + 1][:1].isspace()
        leading = " " * (before and (at_end or after) and not at_start)
        trailing = " " * (after and (at_start or before) and not at_end)
        if partner < number and not crossed:
            closed = parents.pop()
            closed.closing, closed.end = leading + tag[0], place
        elif is_whole and (partner > number or (tag[3] and at_start != at_end) or in_word):
            parents[-1].children.append(Element(leading * at_end + tag[0] + trailing, place, end=place))
            parents[-1].children[-1].is_glued = bool(left.strip()) and (is_block or tag[2] in ("sub", "sup"))
            parents += parents[-1].children[-1:] * (partner > number)
        else:
            stand_ins.append(tag[0])
            kept.append(STAND_IN)
            glued_halves |= (
                {tag[0]} if tag[2] and not (tag[3] or is_block or (before if tag[1] else after)) else set()
            )
            left = ""
        parts_words = not in_word and _is_letter(right) and (_is_letter(left) or left in (".", "!", "?"))
        kept.append(" " * (parts_words or (is_block and bool(left))) + parts[number + 1])
    return Marked("".join(kept), parents[0].children, stand_ins, frozenset(glued_halves))


class Placing:
    """Carries elements over from a source's tokens to its translation."""

    def __init__(self, source: Sequence[str]) -> None:
        self._source, self._bounds = source, list(accumulate(map(len, source), initial=0))

    def tokens_in(self, element: Element) -> Span:
        first = min(bisect_right(self._bounds, element.start), len(self._source)) - 1
        return first, min(max(bisect_left(self._bounds, element.end), first), len(self._source))

    def spans(self, elements: list[Element]) -> list[Span]:
        spans, waiting = [], list(elements)
        while waiting:
            spans.append(self.tokens_in(waiting[-1]))
            waiting += waiting.pop().children
        return spans

    def _target_of(self, element: Element, text: str, reaches: Sequence[Span]) -> Span:
        if element.start >= self._bounds[-1]:
            return len(text), len(text)
        first, last = self.tokens_in(element)
        if element.end == 0 or (element.start == 0 and element.end >= self._bounds[-1]):
            return 0, len(text) if element.end else 0
        inside = reaches[first : max(last, first + 1)]
        start, end = min(start for start, _ in inside), max(end for _, end in inside)
        if text[start:end] == "".join(self._source[first : first + len(inside)]):  # H<sub>2</sub>O
            return start + element.start - self._bounds[first], start + element.end - self._bounds[first]
        if element.start == element.end:
            start = end = start if element.start == self._bounds[first] else end
        return start, end

    def with_markup(self, elements: list[Element], text: str, reaches: Sequence[Span]) -> str:
        """`reaches` say, for each source token, which characters of `text` translate it."""
        parts, written = [], 0
        waiting: list[tuple[Span, Element | str]] = []

        def push(children: list[Element], low: int, high: int) -> None:
            placed = []
            for child in children:
                start, end = (min(max(at, low), high) for at in self._target_of(child, text, reaches))
                placed.append(((start, end), child))
            placed.sort(key=lambda each: each[0][0])
            waiting.extend(reversed(placed))

        push(elements, 0, len(text))
        while waiting:
            (start, end), item = waiting.pop()
            start, end = max(start, written), max(end, written)
            gap = text[written:start]
            parts += (
                [gap, item]
                if isinstance(item, str)
                else [gap.rstrip() if item.is_glued else gap, item.opening]
            )
            written = start
            if isinstance(item, Element):
                waiting.append(((end, end), item.closing))
                push(item.children, start, end)
        return "".join(parts) + text[written:]

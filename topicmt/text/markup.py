"""Inline tags: taken out of a text before it is translated, with a note of where they stood.

A tag that stands alone between words may mean a word, so it stays in the text, as a stand-in. Places are
counted in the characters of the normalised text, without its spaces.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from topicmt.text.normalising import normalise
from topicmt.text.sharing import STAND_IN
from topicmt.text.tokenising import is_segmented

_ATTRIBUTE = r"""\s++[-\w:.]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?"""
_TAG = re.compile(rf"<(/?)([A-Za-z][-\w:.]*+)(?:{_ATTRIBUTE})*+\s*+(/?)>|<!--[^<>]*-->|{STAND_IN}", re.ASCII)
_SHORT_PAIR = r"<(\w{1,9})>[-+−]?[\w.,]{0,7}[\w+−-]</\1>"
_CHARACTERS = r"[A-Za-z0-9](?:[.,]?[A-Za-z0-9]){0,15}+"
_GLUED = re.compile(rf"(?<![A-Za-zÀ-ӿ0-9])(?:{_CHARACTERS})?(?:{_SHORT_PAIR}(?:{_CHARACTERS})?){{1,20}}")
_HOLDS_WORD = re.compile(r"[^\W\d_]{2}[a-zà-ӿ]{2}|[^\0-ӿ−]")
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


class _Tag(NamedTuple):
    text: str
    start: int
    end: int
    name: str = ""  # a comment has none, nor has a formula
    is_closing: bool = False  # </b>
    is_empty: bool = False  # <b/>

    @property
    def is_block(self) -> bool:
        return bool(_BLOCK.fullmatch(self.name))


def _pair_up(tags: list[_Tag]) -> dict[int, int]:
    """The number of each closing tag by that of its opening one, and the other way round."""
    partners, opened, waiting = {}, list[int](), Counter[str]()
    for number, tag in enumerate(tags):
        if tag.name and not tag.is_closing and not tag.is_empty:
            opened.append(number)
            waiting[tag.name] += 1
        elif tag.is_closing and waiting[tag.name]:
            while (name := tags[opened[-1]].name) != tag.name:  # such as <br>, which nothing closes
                waiting[name] -= 1
                opened.pop()
            waiting[name] -= 1
            partners[number] = opened.pop()
            partners[partners[number]] = number
    return partners


def _tags(text: str) -> list[_Tag]:
    """Words without values, as in "a <b and c> d", are attributes only if something closes the tag."""
    matches = _TAG.finditer(text) if "<" in text or STAND_IN in text else ()
    found = [_Tag(each[0], *each.span(), each[2] or "", bool(each[1]), bool(each[3])) for each in matches]
    closed = {tag.name for tag in found if tag.is_closing}
    return [
        tag
        for tag in found
        if not tag.name or tag.name in closed or "=" in tag.text or len(tag.text.strip("</> ").split()) == 1
    ]


def tags_in(text: str) -> list[str]:
    return [tag.text for tag in _tags(text)]


def is_break(tag: str) -> bool:
    """Whether it ends a line or a block, as <br/> does."""
    return any(each.is_block for each in _tags(tag))


def _is_formula(run: re.Match[str]) -> bool:
    """H<sub>2</sub>O and 10<sup>3</sup> are copied whole: without their tags they would be other tokens."""
    parts = list(filter(None, _TAG.sub(" ", run[0]).split(" ")))
    plain = "".join(parts)
    return len(parts) > 1 and any(map(str.isdigit, plain)) and not any(map(_HOLDS_WORD.search, parts))


def _with_formulas(text: str, tags: list[_Tag]) -> list[_Tag]:
    """A formula takes the place of the tags that it holds."""
    in_tags = {at for tag in tags for at in range(tag.start + 1, tag.end)}
    runs = (run for run in _GLUED.finditer(text) if run.start() not in in_tags and _is_formula(run))
    formulas = [_Tag(run[0], *run.span()) for run in runs]
    in_formulas = {at for formula in formulas for at in range(formula.start, formula.end)}
    return sorted(
        [*formulas, *(tag for tag in tags if tag.start not in in_formulas)], key=lambda tag: tag.start
    )


def _is_letter(character: str) -> bool:
    return character.isalnum() and not is_segmented(character)


def _is_in_word(tag: _Tag, left: str, right: str) -> bool:
    """`left` and `right` are the nearest characters of the text, past any other tags."""
    return bool(tag.name) and not tag.is_block and left.isalpha() and _is_letter(left) and right.islower()


def _leaves_space(tag: _Tag, left: str, right: str) -> bool:
    """Whether the text would run together without it."""
    if tag.is_block:
        return bool(left)
    return (
        _is_letter(right)
        and (_is_letter(left) or left in (".", "!", "?"))
        and not _is_in_word(tag, left, right)
    )


def _padding(before: bool, after: bool, at_start: bool, at_end: bool) -> tuple[str, str]:
    """The translation's own spaces fall outside a pair, so one is added only where the source had both."""
    leading = before and (at_end or after) and not at_start
    trailing = after and (at_start or before) and not at_end
    return " " * leading, " " * trailing


def _first_characters(parts: list[str]) -> list[str]:
    """Of each part, or of the next that has any."""
    firsts = [part[:1] for part in parts]
    for at in reversed(range(len(parts) - 1)):
        firsts[at] = firsts[at] or firsts[at + 1]
    return firsts


def _take_out(tags: list[_Tag], parts: list[str]) -> Marked:
    """`parts` are the text before, between and after the tags."""
    filled = list(accumulate(len(normalise(part).replace(" ", "")) for part in parts))
    partners = _pair_up(tags)
    # Tags that cross each other all stay in the text, where their order is kept.
    crossed = any(tag.is_closing and number not in partners for number, tag in enumerate(tags))
    rights = _first_characters(parts)
    kept, stand_ins, glued_halves, parents, left = [parts[0]], list[str](), set(), [Element("", 0)], ""
    for number, tag in enumerate(tags):
        place, partner = filled[number] + len(stand_ins), partners.get(number, number)
        left, right = parts[number][-1:] or left, rights[number + 1]
        before, after = parts[number][-1:].isspace(), parts[number + 1][:1].isspace()
        at_start, at_end = place == 0, filled[number] == filled[-1]
        leading, trailing = _padding(before, after, at_start, at_end)
        is_element = (
            partner > number or (tag.is_empty and at_start != at_end) or _is_in_word(tag, left, right)
        )
        if partner < number and not crossed:
            closed = parents.pop()
            closed.closing, closed.end = leading + tag.text, place
        elif is_element and (tag.is_empty or not crossed):
            element = Element(leading * at_end + tag.text + trailing, place, end=place)
            element.is_glued = bool(left.strip()) and (tag.is_block or tag.name in ("sub", "sup"))
            parents[-1].children.append(element)
            if partner > number:
                parents.append(element)
        else:
            stand_ins.append(tag.text)
            kept.append(STAND_IN)
            if tag.name and not (tag.is_empty or tag.is_block or (before if tag.is_closing else after)):
                glued_halves.add(tag.text)
            left = ""
        kept.append(" " * _leaves_space(tag, left, right) + parts[number + 1])
    return Marked("".join(kept), parents[0].children, stand_ins, frozenset(glued_halves))


def without_markup(text: str) -> Marked:
    if not (tags := _tags(text)):
        return Marked(text, [], [])
    tags = _with_formulas(text, tags)
    bounds = [0, *(at for tag in tags for at in (tag.start, tag.end)), len(text)]
    return _take_out(tags, [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)])

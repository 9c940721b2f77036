"""Putting inline tags back around the words that translate those they held."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from topicmt.text.boundaries import Span
from topicmt.text.markup import Element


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
            gap, written = text[written:start], start
            if isinstance(item, str):
                parts += [gap, item]
            else:
                parts += [gap.rstrip() if item.is_glued else gap, item.opening]
                waiting.append(((end, end), item.closing))
                push(item.children, start, end)
        return "".join(parts) + text[written:]

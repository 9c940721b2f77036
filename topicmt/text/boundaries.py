"""Where sentences and clauses end, and what brackets enclose."""

from collections.abc import Callable, Iterator, Sequence

_OPENING, _CLOSING = "([{（［｛〔", ")]}）］｝〕"
_DEPTHS = dict.fromkeys(_OPENING, 1) | dict.fromkeys(_CLOSING, -1)
_KINDS = {mark: at % 3 for marks in (_OPENING, _CLOSING) for at, mark in enumerate(marks)}
_QUOTES = {"「": "」", "『": "』", "“": "”", "«": "»", "„": "“"}
_WIDE_ENDS, _ENDS = frozenset("。！？"), frozenset(".!?।")
_AFTER_END = frozenset("\"'”’»」』)）")
_CLAUSE_ENDS = frozenset(";:；：")
_LONG_CLAIM = 40  # tokens
# Those that a capital often follows. Others are learnt from the corpus.
_ABBREVIATIONS = frozenset(
    "abb abs al approx appl art bzw ca cf co corp dept dr eq etc evtl fig figs gem gew ggf inc inkl jr ltd "
    "max min mme mr mrs ms mt no nos nr pat pp prof publ ref resp sec ser sog sr st tab usw vgl viz vol vs "
    "wt".split()
)
Span = tuple[int, int]


def bracket_code(token: str) -> int:
    """Two phrases' codes have the same sum only if they open and close as many brackets."""
    return {0: 0, 1: 1, -1: 16}[_DEPTHS.get(token, 0)]


def bracketed(tokens: Sequence[str]) -> list[Span]:
    """Each pair of brackets, with what it holds."""
    spans, opened = [], list[int]()
    for at, token in enumerate(tokens):
        if token not in _DEPTHS:
            continue
        if _DEPTHS[token] > 0:
            opened.append(at)
        elif opened and _KINDS[tokens[opened[-1]]] == _KINDS[token]:
            spans.append((opened.pop(), at + 1))
    return spans


def _quoted(tokens: Sequence[str]) -> Iterator[Span]:
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if opened and token == _QUOTES[tokens[opened[-1]]]:
            yield opened.pop(), at + 1
        elif token in _QUOTES:
            opened.append(at)


def _outside(spans: list[Span], boundaries: list[int]) -> Iterator[int]:
    spans, reach = sorted(spans, reverse=True), 0
    for boundary in boundaries:
        while spans and spans[-1][0] < boundary:
            reach = max(reach, spans.pop()[1])
        if reach <= boundary:
            yield boundary


def clause_ends(tokens: Sequence[str]) -> list[int]:
    """The boundaries of a long sentence that no word should be moved across."""
    if len(tokens) < _LONG_CLAIM:
        return []
    ends = [at for at, token in enumerate(tokens[:-1], 1) if token in _CLAUSE_ENDS]
    return list(_outside(bracketed(tokens), ends))


def _period_ends_sentence(word: str, is_abbreviation: Callable[[str], bool]) -> bool:
    if not word.isalpha():  # not after 1. or z.B., but after a bracket or a name such as os.path
        return not (word[-1].isdigit() and len(word) < 4) and "." not in word[-3:]
    return len(word) > 1 and word.lower() not in _ABBREVIATIONS and not is_abbreviation(word)


def sentence_ends(pieces: Sequence[str], is_abbreviation: Callable[[str], bool]) -> list[int]:
    """Where each sentence ends, the last one too. In doubt, a sentence goes on."""
    ends = []
    for at in range(1, len(pieces) - 1):
        mark, end = pieces[at], at + 1
        if mark not in _ENDS and mark not in _WIDE_ENDS:
            continue
        while end < len(pieces) and pieces[end] in _AFTER_END:
            end += 1
        following = "".join(pieces[end : end + 2])
        initial = following.lstrip(" \"'“‘«„(¿¡")[:1]
        if mark in _WIDE_ENDS:
            is_end = any(map(str.isalnum, following))
        else:
            is_end = following.startswith(" ") and initial.isalpha() and not initial.islower()
            word = pieces[at - 1].lstrip()
            is_end = is_end and (mark != "." or _period_ends_sentence(word, is_abbreviation))
        if is_end and (end == at + 1 or mark in _ENDS):  # 「…。」と goes on
            ends.append(end)
    if ends:
        tokens = [piece.lstrip() for piece in pieces]
        ends = list(_outside([*bracketed(tokens), *_quoted(tokens)], ends))
    return [*ends, len(pieces)]

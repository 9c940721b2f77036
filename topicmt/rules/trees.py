"""The dependency structure of a rule's target side (Shen, Xu and Weischedel 2008, section 2).

A span is *fixed* if it has one root, and only that has dependents outside. It is *floating* if it is a row
of whole siblings. No other span is well-formed. A rule's tree has a field for each symbol's head, then for
its own label and those of its gaps.
"""

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.native.grouping import records
from topicmt.native.jit import Array, inline, int64
from topicmt.rules.table import MOST_GAPS, MOST_TARGET_SYMBOLS

# The Universal Dependencies parts of speech in each label. A floating structure has the first.
LABELS = {
    "floating": "",
    "noun": "NOUN PROPN PRON",
    "numeral": "NUM",
    "verb": "VERB AUX",
    "adjective": "ADJ",
    "adposition": "ADP SCONJ PART",
    "adverb": "ADV",
    "other": "",
}
FLOATING, NOUN, LABEL_COUNT = 0, 1, len(LABELS)
LABEL_OF_TAG = {tag: label for label, tags in enumerate(LABELS.values()) for tag in tags.split()}
OTHER = LABEL_COUNT - 1

NO_HEAD = -1  # of a sentence's root. The words of a sentence without a parse are their own heads.
NODE = np.dtype([("head", "i2"), ("first_dependent", "i2"), ("last_dependent", "i2"), ("label", "i2")])
OUTSIDE, MOST_ROOTS = MOST_TARGET_SYMBOLS, 4
ILL_FORMED, NO_GAP = -1, (0, 0)
_FIELD_BITS = 3
Span = tuple[int, int]


def nodes_of(heads: Sentences, labels: Array) -> Array:
    starts = np.repeat(heads.offsets[:-1], heads.lengths())
    places, has_head = np.arange(len(starts)) - starts, heads.words != NO_HEAD
    first, last = places.copy(), places.copy()
    np.minimum.at(first, (starts + heads.words)[has_head], places[has_head])
    np.maximum.at(last, (starts + heads.words)[has_head], places[has_head])
    return records(NODE, head=heads.words, first_dependent=first, last_dependent=last, label=labels)


@inline
def _holds(span: Span, position: int) -> bool:
    return span[0] <= position < span[1]


@inline
def root_of(nodes: Array, span: Span) -> tuple[int, int]:
    """A root of the span and its label, or ILL_FORMED for both."""
    root, roots, is_whole = ILL_FORMED, 0, True
    for position in range(span[0], span[1]):
        node = nodes[position]
        is_inside = _holds(span, node.first_dependent) and _holds(span, node.last_dependent)
        if _holds(span, node.head):
            if not is_inside:
                return ILL_FORMED, ILL_FORMED
        elif roots and node.head != nodes[root].head:
            return ILL_FORMED, ILL_FORMED
        else:
            root, roots, is_whole = position, roots + 1, is_whole and is_inside
    if roots == 1:
        return root, int64(nodes[root].label)
    return (root, FLOATING) if is_whole and 0 < roots <= MOST_ROOTS else (ILL_FORMED, ILL_FORMED)


@inline
def place_of(position: int, start: int, gaps: tuple[Span, Span]) -> int:
    """Which of a side's symbols stands for a word."""
    place = position - start
    for gap in gaps:
        place -= max(min(position, gap[1] - 1) - gap[0], 0)
    return place


@inline
def tree_of(nodes: Array, span: Span, gaps: tuple[Span, Span], is_strict: bool) -> int:
    """Without `nodes`, 0. The gaps must be well-formed. Unless strict, a span that is not is floating."""
    if len(nodes) == 0:
        return 0
    tree = root_of(nodes, span)[1]
    if tree == ILL_FORMED:
        if is_strict or nodes[span[0]].head == span[0]:
            return ILL_FORMED
        tree = FLOATING
    for number in range(MOST_GAPS):
        tree |= max(root_of(nodes, gaps[number])[1], 0) << _FIELD_BITS * (1 + number)
    tree <<= _FIELD_BITS * MOST_TARGET_SYMBOLS
    for position in range(span[0], span[1]):
        place, head = place_of(position, span[0], gaps), int64(nodes[position].head)
        head = place_of(head, span[0], gaps) if _holds(span, head) else OUTSIDE
        if head != place:
            tree |= head << _FIELD_BITS * place
    return tree


def tree_with(*heads: int) -> int:
    return sum(head << _FIELD_BITS * place for place, head in enumerate(heads))


@inline
def tree_field(tree: int, number: int) -> int:
    return int64(tree) >> _FIELD_BITS * number & ((1 << _FIELD_BITS) - 1)


@inline
def own_label(tree: int) -> int:
    return tree_field(tree, MOST_TARGET_SYMBOLS)


@inline
def gap_label(tree: int, number: int) -> int:
    return tree_field(tree, MOST_TARGET_SYMBOLS + 1 + number)

"""A line of input: split into sentences, and joined again with its tags."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from topicmt.errors import InputError
from topicmt.text.boundaries import sentence_ends
from topicmt.text.casing import first_word
from topicmt.text.detokenising import detokenise
from topicmt.text.markup import Marked, without_markup
from topicmt.text.placing import Placing
from topicmt.text.sharing import STAND_IN
from topicmt.text.tokenising import MAX_LINE_CHARACTERS, split_on_spaces, token_of
from topicmt.translate.glossary import Glossary, Term
from topicmt.translate.model import Model
from topicmt.translate.rendering import Rendering
from topicmt.translate.sentence import Marks, Sentence

MAX_TOKENS = 10_000


def _regrouped(
    model: Model, pieces: list[str], terms: list[Term], splits_compounds: bool
) -> tuple[list[str], list[str], list[Term]]:
    """The pieces to translate, the text that each stands for, and where the terms now are.

    A term longer than any phrase that the search can take becomes one piece, and a compound several.
    """
    new, written, moved, read = list[str](), list[str](), [], 0
    for start, end, target in [*terms, Term(len(pieces), len(pieces), "")]:
        for piece in pieces[read:start]:
            if splits_compounds and (parts := model.known_parts(piece.lstrip())):
                new += [" " * (at > 0 or piece[0] == " ") + part.word for at, part in enumerate(parts)]
                written += [part.written for part in parts]
            else:
                new.append(piece)
                written.append(piece)
        own = pieces[start:end]
        own = own if len(own) <= model.manifest["search"]["max_source_length"] else ["".join(own)]
        moved.append(Term(len(new), len(new) + len(own), target))
        new += own
        written += own
        read = end
    return new, written, moved[:-1]


class Line:
    def __init__(
        self,
        model: Model,
        text: str,
        tokenized: bool = False,
        glossary: Glossary | None = None,
        whole: bool = False,
    ) -> None:
        """With `whole`, or if `tokenized`, the line is one sentence."""
        if len(text) > MAX_LINE_CHARACTERS:
            raise InputError(f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
        self._model, self._tokenized = model, tokenized
        self._marked = Marked(text, [], []) if tokenized else without_markup(text)
        pieces = (split_on_spaces if tokenized else model.split_source)(self._marked.text)
        if len(pieces) > MAX_TOKENS:
            raise InputError(f"longer than the limit of {MAX_TOKENS:,} tokens")
        terms = glossary.find(pieces) if glossary else []
        self.terms = [("".join(pieces[start:end]).lstrip(), target) for start, end, target in terms]
        self._pieces, self._written, terms = _regrouped(
            model, pieces, terms, model.splits_compounds and not tokenized
        )
        ends = [len(self._pieces)]
        if not (whole or tokenized):
            in_terms = {at for term in terms for at in range(term.start + 1, term.end)}
            ends = [end for end in sentence_ends(self._pieces, model.is_abbreviation) if end not in in_terms]
        self.starts = [0, *ends[:-1]]
        self._placing = (
            Placing(list(map(token_of, self._written))) if self._marked.elements and pieces else None
        )
        self.sentences = [
            Sentence(model, self._pieces[start:end], self._starts_in_lower_case(start, end), tokenized, marks)
            for (start, end), marks in zip(pairwise([0, *ends]), self._marks(terms), strict=True)
            if start < end
        ]

    def _starts_in_lower_case(self, start: int, end: int) -> bool:
        """German gives every noun a capital, so a claim's item such as "Erzeugen von …;" does too."""
        written = [token_of(piece) for piece in self._written[start:end]]
        first = first_word(written)
        if first is None or written[first][0].islower():
            return first is not None
        is_item = written[-1] in (";", ",", "und") and self._model.languages[0] == "de"
        uses = self._model.source_vocabulary.count_of
        return is_item and uses(written[first]) >= uses(written[first].lower())

    def _marks(self, terms: list[Term]) -> list[Marks]:
        marks: list[tuple[list, list, list]] = [([], [], []) for _ in self.starts]

        def place(position: int) -> tuple[tuple[list, list, list], int]:
            number = bisect_right(self.starts, position) - 1
            return marks[number], self.starts[number]

        for start, end, target in terms:
            own, offset = place(start)
            own[0].append(Term(start - offset, end - offset, target))
        for start, end in self._placing.spans(self._marked.elements) if self._placing else ():
            own, offset = place(start)
            own[1].append((start - offset, end - offset))
        if self._marked.stand_ins:
            positions = [at for at, piece in enumerate(self._pieces) if STAND_IN in piece]
            for position, tag in zip(positions, self._marked.stand_ins, strict=True):
                own, offset = place(position)
                own[2].append((position - offset, token_of(self._pieces[position]).replace(STAND_IN, tag)))
        return [Marks(*each) for each in marks]

    def join(self, renderings: Sequence[Rendering]) -> str:
        """The line's translation, from one of each sentence."""
        if self._tokenized:
            return " ".join(token.text for each in renderings for token in each.tokens)
        tokens = []
        for each in renderings:
            tokens += [first._replace(space_before=True, follows_on=False) for first in each.tokens[:1]]
            tokens += each.tokens[1:]
        for at in range(1, len(tokens) if self._marked.glued_halves else 0):
            halves = tokens[at - 1].text.replace("</", ""), tokens[at].text * tokens[at].text.startswith("</")
            if not self._marked.glued_halves.isdisjoint(halves):
                tokens[at] = tokens[at]._replace(space_before=False, follows_on=True)
        text = detokenise(tokens, self._model.languages[1])
        if not self._marked.elements:
            return text
        extents, end = [], 0
        for token in tokens:
            start = text.index(token.text, end)
            end = start + len(token.text)
            extents.append((start, end))
        reaches, first = [], 0
        for each in renderings:
            for start, end in each.reaches():
                own = extents[first + start : first + end] or [(0, 0)]  # Moses's rules can have no target
                reaches.append((own[0][0], own[-1][1]))
            first += len(each.tokens)
        return (self._placing or Placing([])).with_markup(self._marked.elements, text, reaches)

"""A derivation of a sentence as cased and spaced tokens."""

from typing import Any, NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.glosses import READ_ON
from topicmt.features.options import COPY, GLUE, TERM, Options
from topicmt.native.jit import Array
from topicmt.rules.table import SPACING_SHIFT, links_in
from topicmt.rules.trees import NO_HEAD
from topicmt.search.derivations import unfolded
from topicmt.text.casing import capitalised, first_word
from topicmt.text.detokenising import Token, with_usual_spacing
from topicmt.text.escaping import unescape
from topicmt.text.languages import UNSPACED
from topicmt.translate.sentence import Sentence
from topicmt.translate.trees import heads_of


class _Phrase(NamedTuple):
    rule: int
    shape: int
    sources: list[int]  # the positions of its words
    words: list[int]  # its target symbols
    origins: list[int]
    positions: dict[int, int]  # of those that are words, in the translation


def _phrase_of(options: Options, option: tuple[int, ...]) -> _Phrase:
    rule, shape, start, end, gaps, _, first, length = option
    sources = [position for position in range(start, end) if not gaps >> (position - start + 1) & 1]
    words, origins = (each[first : first + length].tolist() for each in (options.words, options.origins))
    return _Phrase(rule, shape, sources, words, origins, {})


class Rendering:
    def __init__(self, sentence: Sentence, options: Options, chosen: Array) -> None:
        self.sentence, self._model, self._derivation = sentence, sentence.model, (options, chosen)
        records = options.records[chosen]
        self._phrases = [_phrase_of(options, option) for option in records.tolist()]
        places, owners = unfolded(options, Sentences(chosen, np.array([0, len(chosen)])))
        # Each token, as its phrase and its place in that.
        self._symbols = [
            (self._phrases[owner], at)
            for owner, at in zip(
                owners.tolist(), (places.words - records["first_word"][owners]).tolist(), strict=True
            )
        ]
        for position, (phrase, at) in enumerate(self._symbols):
            phrase.positions[at] = position
        self.tokens = self._spaced_tokens()
        if not sentence.tokenized:
            if self._model.caser:
                self._restore_case()
            self._capitalise()

    def _copy(self, position: int, follows_on: bool) -> Token:
        pieces, tokens, text = self.sentence.pieces, self.sentence.tokens, self.sentence.own[position]
        before, after = (at >= len(pieces) or pieces[at][0] == " " for at in (position, position + 1))
        source, target = self._model.languages
        if source in UNSPACED and target not in UNSPACED:
            # Such a source has no spaces to copy, except between its ASCII tokens.
            if not (follows_on and (tokens[position - 1] + tokens[position]).isascii()):
                return with_usual_spacing(text)
        return Token(text, before or position == 0, after, follows_on)

    def _of_rule(self, phrase: _Phrase, at: int) -> Token:
        own, origin, spaces = self.sentence.own, phrase.origins[at], phrase.shape >> SPACING_SHIFT
        text = self._spelt(phrase, at)
        if phrase.rule == TERM or self._model.imported:
            token = with_usual_spacing(text if self.sentence.tokenized or origin >= 0 else unescape(text))
        elif origin == READ_ON:
            token = with_usual_spacing(text)
        else:
            token = Token(text, bool(spaces >> at & 1), bool(spaces >> at & 2), at - 1 in phrase.positions)
        if at and origin > len(self.sentence.tokens) and origin not in self.sentence.term_starts:
            token = token._replace(space_before=own[origin][0] == " ", follows_on=True)
        return token

    def _spelt(self, phrase: _Phrase, at: int) -> str:
        origin = phrase.origins[at]
        if origin < 0:
            return self._model.target_vocabulary.word(phrase.words[at])
        return self.sentence.own[origin].removeprefix(" ")

    def _spaced_tokens(self) -> list[Token]:
        """ASCII text that a rule leaves as it is, such as code, keeps the input's spacing."""
        tokens: list[Token] = []
        own, source = self.sentence.own, self.sentence.tokens
        passed_through = None  # the source position of the last token, if it came out as it went in
        is_unchanged = False
        for phrase, at in self._symbols:
            starts_run, rank = at - 1 not in phrase.positions, sum(place < at for place in phrase.positions)
            position = phrase.sources[min(rank, len(phrase.sources) - 1)]
            follows_on = passed_through == position - 1
            token = self._copy(position, follows_on) if phrase.rule == COPY else self._of_rule(phrase, at)
            is_unchanged = (starts_run or is_unchanged) and rank < len(phrase.sources)
            is_unchanged &= token.text == own[position] and source[position].isascii()
            if is_unchanged and phrase.rule >= 0 and not self._model.imported:
                if follows_on and source[position - 1].isascii():
                    spaced = self.sentence.pieces[position][0] == " "
                    token = token._replace(space_before=spaced, follows_on=True)
            tokens.append(token)
            last = phrase.sources[-1] if at == len(phrase.words) - 1 else position
            passed_through = last if token.text == own[last] else None
        return tokens

    def _restore_case(self) -> None:
        """A token that the input gave keeps its case, and so does one that only a name would have."""
        assert self._model.caser
        words = [phrase.words[at] for phrase, at in self._symbols]
        origins = [phrase.origins[at] for phrase, at in self._symbols]
        is_unspaced = self._model.languages[0] in UNSPACED
        as_given = {
            token.lower(): token
            for token in self.sentence.tokens
            if (is_unspaced or not token[1:].islower()) and len(token) > 1
        }
        for at, word in enumerate(self._model.caser.cased(words)):
            if origins[at] < 0:
                text = as_given.get(self.tokens[at].text) or self._model.target_vocabulary.word(word)
                self.tokens[at] = self.tokens[at]._replace(text=text)

    def _capitalise(self) -> None:
        """As the source has it; from a script without case, unless the word was copied."""
        source, first = self.sentence, first_word([token.text for token in self.tokens])
        if first is None or source.starts_low or self._model.languages[1] in UNSPACED:
            return
        if (text := self.tokens[first].text) not in source.own[: len(source.tokens)]:
            self.tokens[first] = self.tokens[first]._replace(text=capitalised(text))

    def reaches(self) -> list[tuple[int, int]]:
        """For each source token, the first target token that translates it and the end of the last."""
        reaches: list[tuple[int, int] | None] = [None] * len(self.sentence.tokens)
        for phrase in self._phrases:
            links, sources = links_in(phrase.shape), phrase.sources
            for at, position in enumerate(sources):
                # A word without a link goes with the nearest that has one, but not across a gap.
                beside = [source for source, _ in links if sources[source] - source == position - at]
                nearest = min(beside, key=lambda other: abs(other - at), default=None)
                linked = [phrase.positions[target] for source, target in links if source == nearest]
                if not linked and len(phrase.positions) == len(phrase.words):
                    linked = list(phrase.positions.values())
                reaches[position] = (min(linked), max(linked) + 1) if linked else None
        last = next(filter(None, reaches), (0, 0))
        return [last := each or last for each in reaches]

    def phrases(self, offset: int) -> list[dict[str, Any]]:
        """Each rule's words, their span in the line's, and their links from the start of both sides."""
        return [
            {
                "source": " ".join(self.sentence.tokens[position] for position in phrase.sources),
                "target": " ".join(self._spelt(phrase, at) for at in phrase.positions),
                "span": [offset + phrase.sources[0], offset + phrase.sources[-1] + 1],
                "links": [
                    (source, list(phrase.positions).index(at)) for source, at in links_in(phrase.shape)
                ],
            }
            for phrase in self._phrases
            if phrase.rule != GLUE
        ]

    def tree(self, offset: int) -> list[dict[str, Any]]:
        """Each token, with its head's position among the line's, or None."""
        return [
            {"word": token.text, "head": None if head == NO_HEAD else offset + head}
            for token, head in zip(self.tokens, heads_of(*self._derivation), strict=True)
        ]

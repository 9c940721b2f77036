"""A derivation of a sentence as cased and spaced tokens."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from topicmt.features.options import COPY, TERM, Options
from topicmt.native.jit import Array
from topicmt.rules.table import SPACING_SHIFT, links_in
from topicmt.text.casing import capitalised, first_word
from topicmt.text.detokenising import Token, with_usual_spacing
from topicmt.text.escaping import unescape
from topicmt.text.languages import UNSPACED
from topicmt.translate.sentence import Sentence


class _Phrase(NamedTuple):
    rule: int
    shape: int
    start: int
    end: int
    words: list[int]
    origins: list[int]


class Rendering:
    def __init__(self, sentence: Sentence, options: Options, chosen: Array) -> None:
        self.sentence, self._model = sentence, sentence.model
        self._phrases = [
            _Phrase(
                *span, *(each[first : first + length].tolist() for each in (options.words, options.origins))
            )
            for *span, first, length in options.records[chosen].tolist()
        ]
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

    def _of_rule(self, phrase: _Phrase) -> Iterator[Token]:
        spell, own, spaces = (
            self._model.target_vocabulary.word,
            self.sentence.own,
            phrase.shape >> SPACING_SHIFT,
        )
        for at, (word, origin) in enumerate(zip(phrase.words, phrase.origins, strict=True)):
            text = spell(word) if origin < 0 else own[origin].removeprefix(" ")
            if phrase.rule == TERM or self._model.imported:
                token = with_usual_spacing(text if self.sentence.tokenized or origin >= 0 else unescape(text))
            else:
                token = Token(text, bool(spaces >> at & 1), bool(spaces >> at & 2), at > 0)
            if at and origin > len(self.sentence.tokens) and origin not in self.sentence.term_starts:
                token = token._replace(space_before=own[origin][0] == " ", follows_on=True)
            yield token

    def _spaced_tokens(self) -> list[Token]:
        tokens: list[Token] = []
        passed_through = None  # the source position of the last token, if it came out as it went in
        for phrase in self._phrases:
            follows_on = passed_through == phrase.start - 1
            if phrase.rule == COPY:
                tokens.append(self._copy(phrase.start, follows_on))
            else:
                tokens += self._of_rule(phrase)
                if not self._model.imported and phrase.rule != TERM:
                    self._keep_source_spacing(tokens, phrase, follows_on)
            last = phrase.end - 1
            passed_through = last if tokens and tokens[-1].text == self.sentence.own[last] else None
        return tokens

    def _keep_source_spacing(self, tokens: list[Token], phrase: _Phrase, follows_on: bool) -> None:
        """ASCII text that a rule leaves as it is, such as code, keeps the input's spacing."""
        source, start, length = self.sentence.tokens, phrase.start, len(phrase.words)
        for at in range(min(length, phrase.end - start)):
            token = tokens[at - length]
            if token.text != self.sentence.own[start + at] or not source[start + at].isascii():
                return
            if at or (follows_on and source[start - 1].isascii()):
                spaced = self.sentence.pieces[start + at][0] == " "
                tokens[at - length] = token._replace(space_before=spaced, follows_on=True)

    def _restore_case(self) -> None:
        """A token that the input gave keeps its case, and so does one that only a name would have."""
        assert self._model.caser
        words = [word for phrase in self._phrases for word in phrase.words]
        origins = [origin for phrase in self._phrases for origin in phrase.origins]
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
        reaches, first = [(0, 0)] * len(self.sentence.tokens), 0
        for phrase in self._phrases:
            links = links_in(phrase.shape)
            for at in range(phrase.end - phrase.start):
                # A word without a link goes with the nearest that has one.
                nearest = min(
                    (source for source, _ in links), key=lambda other: abs(other - at), default=None
                )
                linked = [target for source, target in links if source == nearest] or [
                    0,
                    len(phrase.words) - 1,
                ]
                reaches[phrase.start + at] = first + min(linked), first + max(linked) + 1
            first += len(phrase.words)
        return reaches

    def phrases(self, offset: int) -> list[dict[str, Any]]:
        """Each phrase's tokens, its span in the line's, and its word links from the start of both sides."""
        spell, own = self._model.target_vocabulary.word, self.sentence.own
        return [
            {
                "source": " ".join(self.sentence.tokens[phrase.start : phrase.end]),
                "target": " ".join(
                    spell(word) if origin < 0 else own[origin].lstrip()
                    for word, origin in zip(phrase.words, phrase.origins, strict=True)
                ),
                "span": [offset + phrase.start, offset + phrase.end],
                "links": links_in(phrase.shape),
            }
            for phrase in self._phrases
        ]

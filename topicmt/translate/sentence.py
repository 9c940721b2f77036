"""One input sentence as a model sees it, and a derivation of it as text."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from topicmt.corpus.sentences import UNKNOWN
from topicmt.errors import InputError
from topicmt.features.options import COPY, Options
from topicmt.native.jit import Array
from topicmt.rules.table import SPACING_SHIFT, links_in
from topicmt.text.casing import capitalised, first_word, true_case
from topicmt.text.detokenising import Token, detokenise, with_usual_spacing
from topicmt.text.escaping import escape, unescape
from topicmt.text.languages import UNSPACED, checked_language
from topicmt.text.normalising import narrow_punctuation
from topicmt.text.tokenising import MAX_LINE_CHARACTERS, splitter, token_of
from topicmt.translate.model import Model

MAX_TOKENS = 10_000


class Sentence:
    def __init__(self, model: Model, text: str, tokenized: bool = False) -> None:
        if len(text) > MAX_LINE_CHARACTERS:
            raise InputError(f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
        self._model, self._tokenized = model, tokenized
        self._language = checked_language(model.target)
        self._pieces = splitter(model.source, tokenized)(text)
        if len(self._pieces) > MAX_TOKENS:
            raise InputError(f"longer than the limit of {MAX_TOKENS:,} tokens")
        self.tokens = [token_of(piece) for piece in self._pieces]
        self._first = first_word(self.tokens)
        forms = list(self.tokens)
        if self._first is not None and not tokenized:
            forms[self._first] = true_case(forms[self._first], model.source_vocabulary.count_of)
        if model.imported:
            forms = [self._as_moses_has_it(form) for form in forms]
        self.words = np.array([model.source_vocabulary.id_of(form) for form in forms], np.int32)
        narrows = not tokenized and self._language not in UNSPACED
        self._copied = [narrow_punctuation(token) for token in self.tokens] if narrows else self.tokens
        self._new_ids: dict[str, int] = {}
        self.copies = self.target_ids(self._copied)

    def _as_moses_has_it(self, token: str) -> str:
        """An imported model may have been trained on escaped text, or on lower-cased text."""
        spellings = [token, escape(token)] + (
            [] if self._tokenized else [token.lower(), escape(token.lower())]
        )
        return next(
            (each for each in spellings if self._model.source_vocabulary.id_of(each) != UNKNOWN), token
        )

    def query(self) -> Array:
        """The words to retrieve by: one that is unknown as it is written may be known in lower case."""
        find = self._model.source_vocabulary.id_of
        return np.array(
            [
                word or find(token.lower())
                for word, token in zip(self.words.tolist(), self.tokens, strict=True)
            ],
            np.int32,
        )

    def target_ids(self, tokens: Iterable[str]) -> Array:
        """Words that the target vocabulary lacks get ids beyond it, which hold for this sentence."""
        vocabulary, ids = self._model.target_vocabulary, []
        for token in tokens:
            word = vocabulary.id_of(token)
            if word == UNKNOWN:
                word = self._new_ids.setdefault(token, len(vocabulary) + len(self._new_ids))
            ids.append(word)
        return np.array(ids, np.int32)

    def _copy(self, position: int, follows_on: bool) -> Token:
        before, after = (
            at >= len(self._pieces) or self._pieces[at][0] == " " for at in (position, position + 1)
        )
        text = self._copied[position]
        if checked_language(self._model.source) in UNSPACED and self._language not in UNSPACED:
            # Such a source has no spaces to copy, except between its ASCII tokens.
            if not (follows_on and (self.tokens[position - 1] + self.tokens[position]).isascii()):
                return with_usual_spacing(text)
        return Token(text, before or position == 0, after, follows_on)

    def _target_tokens(self, options: Options, chosen: Array) -> list[Token]:
        spell = self._model.target_vocabulary.word
        tokens: list[Token] = []
        passed_through = None  # the source position of the last token, if it came out as it went in
        for rule, shape, start, end, first, length in options.records[chosen].tolist():
            if rule == COPY:
                tokens.append(self._copy(start, passed_through == start - 1))
            elif self._model.imported:
                words = map(spell, options.words[first : first + length].tolist())
                tokens += [with_usual_spacing(word if self._tokenized else unescape(word)) for word in words]
            else:
                spaces = shape >> SPACING_SHIFT
                for at, word in enumerate(options.words[first : first + length].tolist()):
                    tokens.append(Token(spell(word), bool(spaces >> at & 1), bool(spaces >> at & 2), at > 0))
                self._keep_source_spacing(tokens, length, start, end, passed_through == start - 1)
            passed_through = end - 1 if tokens and tokens[-1].text == self.tokens[end - 1] else None
        return tokens

    def _keep_source_spacing(
        self, tokens: list[Token], length: int, start: int, end: int, follows_on: bool
    ) -> None:
        """ASCII text that a rule leaves as it is, such as code, keeps the input's spacing."""
        for at in range(min(length, end - start)):
            token = tokens[at - length]
            if token.text != self.tokens[start + at] or not token.text.isascii():
                return
            if at or (follows_on and self.tokens[start - 1].isascii()):
                tokens[at - length] = token._replace(
                    space_before=self._pieces[start + at][0] == " ", follows_on=True
                )

    def _wants_capital(self, word: str) -> bool:
        """As the source has it; from a script without case, unless the word was copied."""
        initial = "" if self._first is None else self.tokens[self._first][0]
        return not (initial.islower() or word in self.tokens or self._language in UNSPACED)

    def render(self, options: Options, chosen: Array) -> str:
        tokens = self._target_tokens(options, chosen)
        if self._tokenized:
            return " ".join(token.text for token in tokens)
        first = first_word([token.text for token in tokens])
        if first is not None and self._wants_capital(tokens[first].text):
            tokens[first] = tokens[first]._replace(text=capitalised(tokens[first].text))
        return detokenise(tokens, self._language)

    def phrases(self, options: Options, chosen: Array) -> list[dict[str, Any]]:
        """Each phrase's tokens, its span in the source's, and its word links from the start of both sides."""
        spell, phrases = self._model.target_vocabulary.word, []
        for rule, shape, start, end, first, length in options.records[chosen].tolist():
            words = options.words[first : first + length].tolist()
            target = self._copied[start] if rule == COPY else " ".join(map(spell, words))
            phrases.append(
                {
                    "source": " ".join(self.tokens[start:end]),
                    "target": target,
                    "span": [start, end],
                    "links": links_in(shape),
                }
            )
        return phrases

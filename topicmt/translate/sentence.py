"""One input sentence as a model sees it: its words, and what its translation must keep."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import UNKNOWN
from topicmt.features.demands import ALONE, WITH_NEXT, Demands, no_demands
from topicmt.features.options import Options
from topicmt.native.jit import Array
from topicmt.search.decoder import Input
from topicmt.search.zones import Layout, layout_of
from topicmt.text.boundaries import Span, bracket_code, bracketed, clause_ends
from topicmt.text.casing import first_word, true_case
from topicmt.text.escaping import escape
from topicmt.text.languages import UNSPACED
from topicmt.text.markup import is_break
from topicmt.text.normalising import narrow_punctuation
from topicmt.text.numerals import (
    CONTEXT_CHARACTERS,
    is_counted,
    is_month,
    is_spelt_number,
    localised,
    repeated_dates,
)
from topicmt.text.sharing import A_NAME, A_PLACEHOLDER, is_inflected_number, is_ordered, kind_of, value_of
from topicmt.text.tokenising import split_on_spaces, token_of
from topicmt.translate.glossary import Term
from topicmt.translate.model import Model

_MOST_LABELS = 40


class Marks(NamedTuple):
    """What a line knows of a sentence's tokens, by their positions in the sentence."""

    terms: Sequence[Term] = ()
    tagged: Sequence[Span] = ()  # the spans within pairs of tags
    tags: Sequence[tuple[int, str]] = ()  # those that stand as words


class Sentence:
    def __init__(
        self, model: Model, pieces: list[str], starts_low: bool, tokenized: bool, marks: Marks
    ) -> None:
        self.model, self.pieces, self.tokenized, self.terms = model, pieces, tokenized, marks.terms
        self.tokens = [piece.removeprefix(" ") for piece in pieces]
        self.starts_low, first = starts_low, first_word(self.tokens)
        forms = [token_of(piece) for piece in pieces]
        if first is not None and not tokenized:
            forms[first] = true_case(forms[first], model.source_vocabulary.count_of)
        if model.imported:
            forms = [self._as_moses_has_it(form) for form in forms]
        self._written = np.array([model.source_vocabulary.id_of(form) for form in forms], np.int32)
        # Moses's models have no word links to judge numerals by.
        is_checked = not (tokenized or model.imported)
        self.words = self._written.copy()
        self._new_ids: dict[str, int] = {}
        # The pieces that the input gives its translation: a copy of each token, then the terms' targets.
        self.own = self._copies(dict(marks.tags))
        self.term_starts = []
        for term in marks.terms:
            self.term_starts.append(len(self.own))
            self.own += (split_on_spaces if tokenized else model.split_target)(term.target)
        self.own_ids = self.target_ids(map(token_of, self.own))
        demands = no_demands(self.words, self.own_ids.copy())
        if is_checked:
            self._protect(demands)
        self._force_terms(demands.places)
        self.input = Input(self.words, demands, self._layout(marks, is_checked), is_checked)

    def _as_moses_has_it(self, token: str) -> str:
        """An imported model may have been trained on escaped text, or on lower-cased text."""
        spellings = [token, escape(token)] + (
            [] if self.tokenized else [token.lower(), escape(token.lower())]
        )
        return next(
            (each for each in spellings if self.model.source_vocabulary.id_of(each) != UNKNOWN), token
        )

    def _copies(self, tags: dict[int, str]) -> list[str]:
        if self.tokenized:
            return list(self.tokens)
        source, target = self.model.languages
        copies = list(self.tokens) if target in UNSPACED else list(map(narrow_punctuation, self.tokens))
        for at, tag in tags.items():
            copies[at] = tag
        numbers = [at for at, token in enumerate(self.tokens) if token[-1:].isdigit() or token[0].isdigit()]
        numbers += [at for at, tag in tags.items() if tag[0].isdigit()]
        if numbers:
            text, ends = "".join(self.pieces), list(accumulate(map(len, self.pieces)))
            for at in numbers:
                start = ends[at] - len(self.tokens[at])
                if ":/" not in copies[at] and kind_of(copies[at]) != A_PLACEHOLDER:
                    before = text[max(start - CONTEXT_CHARACTERS, 0) : start].lstrip()
                    after = text[ends[at] : ends[at] + CONTEXT_CHARACTERS]
                    copies[at] = localised(copies[at], before, after, source, target)
        return copies

    def _common_token(self, at: int) -> str | None:
        token, word = token_of(self.pieces[at]), self._written[at]
        if common := self.model.common_tokens.in_source[word]:
            return self.model.source_vocabulary.word(common)
        is_trained, kind = word != UNKNOWN and self.model.lexicon.source_totals[word], kind_of(token)
        return None if is_trained or kind == A_NAME else kind  # most unknown words are not names

    def _mark_brackets_and_dates(self, places: Array) -> None:
        for start, end in bracketed(self.tokens):
            inside = self.tokens[start + 1 : min(end - 1, start + _MOST_LABELS)]
            if all(
                (len(token) == 1 and token.isascii()) or token in "，、；" or value_of(token)
                for token in inside
            ):
                places["holds_labels"][[start, end - 1]] = True
        if "年" in self.tokens:
            in_dates = set().union(*repeated_dates("".join(self.pieces)))
            places["is_optional"] = [end - 1 in in_dates for end in accumulate(map(len, self.pieces))]

    def _protect(self, demands: Demands) -> None:
        """Put common tokens for those that are shared, and note what each token demands."""
        model, places = self.model, demands.places
        self._mark_brackets_and_dates(places)
        is_trained = model.lexicon.source_totals[self._written] > 0
        is_plain = (model.common_tokens.is_plain[self._written] & is_trained).tolist()
        in_terms = {at for term in self.terms for at in range(term.start, term.end)}
        for at, (token, following) in enumerate(pairwise([*self.tokens, ""])):
            if is_plain[at] or at in in_terms:
                continue
            place, value = places[at], value_of(token_of(token))
            is_date = place["is_optional"] or is_month(token, following)
            common = self._common_token(at) if model.shares and not is_date else None
            if common:
                self.words[at] = place["word"] = model.source_vocabulary.id_of(common)
                demands.words[at] = model.target_vocabulary.id_of(common)
                place["value"], place["is_shared"] = value_of(common), True
            elif value:
                place["value"] = value
                place["spelt_out"] = (
                    ALONE if is_inflected_number(token) else WITH_NEXT * is_counted(following)
                )
            else:
                place["bracket"], place["is_spelt_number"] = bracket_code(token), is_spelt_number(token)
            if value:
                place["is_ordered"] = is_ordered(self.own[at])

    def _force_terms(self, places: Array) -> None:
        for term, (first, end) in zip(self.terms, pairwise([*self.term_starts, len(self.own)]), strict=True):
            places["term_end"][term.start : term.end], places["length"][term.start : term.end] = term.end, 0
            places["first_word"][term.start], places["length"][term.start] = first, end - first

    def _layout(self, marks: Marks, is_checked: bool) -> Layout:
        zones, walls = [(*span, False) for span in marks.tagged], []
        if is_checked:
            zones += [(*span, True) for span in bracketed(self.tokens)]
            ordered = [at for at, text in enumerate(self.own[: len(self.tokens)]) if is_ordered(text)]
            walls = [*clause_ends(self.tokens), *ordered[1:]]
            walls += [at + side for at, tag in marks.tags if is_break(tag) for side in (0, 1)]
        cuts = {at for term in self.terms for at in range(term.start + 1, term.end)}
        zones = [zone for zone in zones if cuts.isdisjoint(zone[:2])]
        return layout_of(len(self.tokens), zones, set(walls) - cuts)

    def query(self) -> Array:
        """The words to retrieve by: one that is unknown as it is written may be known in lower case."""
        find, pairs = (
            self.model.source_vocabulary.id_of,
            zip(self._written.tolist(), self.tokens, strict=True),
        )
        return np.array([word or find(token.lower()) for word, token in pairs], np.int32)

    def unknown(self) -> list[str]:
        """The words that training never saw, apart from numerals and the like, and glossary terms."""
        words = zip(self.tokens, self._written.tolist(), self.input.demands.places["term_end"], strict=True)
        return [
            token
            for token, word, in_term in words
            if word == UNKNOWN and not in_term and kind_of(token) and not value_of(token)
        ]

    def written(self, options: Options, places: Array) -> Array:
        """The ids of these words of the options, with the input's own in place of common tokens."""
        origins = options.origins[places]
        return np.where(origins >= 0, self.own_ids[origins.clip(0)], options.words[places])

    def spelt(self, options: Options, places: Array) -> list[str]:
        spell = self.model.target_vocabulary.word
        pairs = zip(options.words[places].tolist(), options.origins[places].tolist(), strict=True)
        return [spell(word) if origin < 0 else token_of(self.own[origin]) for word, origin in pairs]

    def target_ids(self, tokens: Iterable[str]) -> Array:
        """Words that the target vocabulary lacks get ids beyond it, which hold for this sentence."""
        vocabulary, ids = self.model.lm_vocabulary, []
        for token in map(str.lower, tokens) if self.model.caser and not self.tokenized else tokens:
            word = vocabulary.id_of(token)
            if word == UNKNOWN:
                word = self._new_ids.setdefault(token, vocabulary.size + len(self._new_ids))
            ids.append(word)
        return np.array(ids, np.int32)

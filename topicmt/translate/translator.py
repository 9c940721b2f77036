"""Raw text in, raw text out."""

import operator
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from copy import copy
from dataclasses import dataclass, field
from functools import partial, reduce
from os import PathLike
from typing import Any, NamedTuple, overload

import numpy as np

from topicmt.errors import InputError
from topicmt.native.jit import Array
from topicmt.topics.inference import NO_TOPICS, Ranked, Topics
from topicmt.translate.adapting import ALONE, Adapter, Shared
from topicmt.translate.glossary import Glossary, Terms
from topicmt.translate.line import Line
from topicmt.translate.model import Model
from topicmt.translate.rendering import Rendering
from topicmt.translate.sentence import Sentence
from topicmt.translate.threads import checked_threads, map_in_order

MAX_NBEST = 10_000
_DOCUMENTS_SHOWN = 10
_LINE_BREAK = re.compile(r"(\r?\n)")


@dataclass(frozen=True)
class Translation:
    translation: str
    score: float  # the weighted sum of the features
    features: dict[str, float]
    topics: dict[int, float]  # the weight of each cluster used
    # With `explain`: the training documents retrieved, and the phrases in the translation's order.
    documents: list[dict[str, Any]] = field(default_factory=list)
    phrases: list[dict[str, Any]] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # source words that training never saw
    terms: list[tuple[str, str]] = field(default_factory=list)  # of the glossary, as found and as given
    tree: list[dict[str, Any]] = field(default_factory=list)  # with `explain`, from a dependency grammar


class _Candidate(NamedTuple):
    """A translation of a line's first sentences."""

    score: float
    features: Array
    renderings: tuple[Rendering, ...]


def _extended(heads: list[_Candidate], tails: list[_Candidate], count: int) -> list[_Candidate]:
    """The best ways to follow one with the other. Both are best first."""
    pairs = [(head, tail) for rank, head in enumerate(heads, 1) for tail in tails[: count // rank]]
    pairs.sort(key=lambda pair: -pair[0].score - pair[1].score)
    return [_Candidate(*map(operator.add, head, tail)) for head, tail in pairs[:count]]


class _Engine(NamedTuple):
    """All that belongs to one version of a model. A call keeps to the one that it began with."""

    model: Model
    mode: str
    adapter: Adapter


def _engine_of(
    model: Model, adapt: str | None, beam: int | None, weights: dict[str, float] | None
) -> _Engine:
    mode = model.checked_mode(adapt)
    return _Engine(model, mode, Adapter(model, mode, weights or model.weights(mode), beam))


class Translator:
    """Translates with a stored model, on threads. It may be shared between threads."""

    def __init__(
        self,
        model: Model,
        *,
        adapt: str | None = None,
        beam: int | None = None,
        threads: int | None = None,
        weights: dict[str, float] | None = None,
        glossary: Terms | None = None,
        encoding: str | None = None,
    ) -> None:
        self._choices = adapt, beam, weights
        self._engine = _engine_of(model, *self._choices)
        self._threads = checked_threads(threads)
        self.glossary = (
            None if glossary is None else Glossary.of(glossary, model.source, model.target, encoding)
        )

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        adapt: str | None = None,
        beam: int | None = None,
        threads: int | None = None,
        glossary: Terms | None = None,
        encoding: str | None = None,
    ) -> "Translator":
        """Open a model, or a store's live version.

        `beam` trades speed for quality. `threads` defaults to the number of cores.
        `glossary` holds terms to force: a file, in `encoding` if that is not UTF-8, or a mapping.
        """
        return cls(Model(path), adapt=adapt, beam=beam, threads=threads, glossary=glossary, encoding=encoding)

    @property
    def model(self) -> Model:
        return self._engine.model

    @property
    def mode(self) -> str:
        return self._engine.mode

    def reload(self) -> bool:
        """Switch to the model that is now live at its location, if it is another. Returns whether so."""
        if self.model.current_identity() == self.model.identity:
            return False
        self._engine = _engine_of(Model(self.model.location), *self._choices)
        return True

    @overload
    def translate(self, text: str, *, document: bool = False, tokenized: bool = False) -> str: ...  # type: ignore[overload-overlap]

    @overload
    def translate(
        self, text: Iterable[str], *, document: bool = False, tokenized: bool = False
    ) -> list[str]: ...

    def translate(
        self, text: str | Iterable[str], *, document: bool = False, tokenized: bool = False
    ) -> str | list[str]:
        """A translation for a text, or a list for several. Line breaks within a text are kept.

        With `document`, all the lines are one document, and each is translated in the light of the whole.
        """
        if isinstance(text, str):
            return self.translate([text], document=document, tokenized=tokenized)[0]
        texts = [_LINE_BREAK.split(each) for each in text]
        lines = [line for parts in texts for line in parts[::2]]
        results = self.stream(lines, documents=[0] * len(lines) if document else None, tokenized=tokenized)
        for parts in texts:
            parts[::2] = [next(results)[0].translation for _ in parts[::2]]
        return ["".join(parts) for parts in texts]

    def nbest(self, line: str, count: int, *, tokenized: bool = False) -> list[Translation]:
        """Up to `count` different translations of a line, best first."""
        return next(self.stream([line], nbest=count, tokenized=tokenized))

    def _line(self, number: int, line: str, tokenized: bool) -> Line:
        try:
            return Line(self.model, line, tokenized, self.glossary)
        except InputError as error:
            raise InputError(f"Line {number} is {error}. Split it into sentences.") from None

    def stream(
        self,
        lines: Iterable[str],
        *,
        documents: Sequence[Hashable] | None = None,
        nbest: int = 1,
        tokenized: bool = False,
        explain: bool = False,
        cluster: int | None = None,
    ) -> Iterator[list[Translation]]:
        """Each line's best translations, in order, each as soon as it is ready.

        `documents` names each line's document, or None; then all lines are read first. `cluster` is used in
        place of those that a line would retrieve.
        """
        if not 1 <= nbest <= MAX_NBEST:
            raise InputError(f"The number of translations must be from 1 to {MAX_NBEST:,}, not {nbest}.")
        return copy(self)._stream(lines, documents, nbest, tokenized, explain, cluster)  # safe from a reload

    def _stream(
        self,
        lines: Iterable[str],
        documents: Sequence[Hashable] | None,
        nbest: int,
        tokenized: bool,
        explain: bool,
        cluster: int | None,
    ) -> Iterator[list[Translation]]:
        forced = None if cluster is None else self._only(cluster)
        numbered = enumerate(lines, 1)
        if documents is None:
            return map_in_order(
                lambda each: self._best(self._line(*each, tokenized), ALONE, forced, nbest, explain),
                list(numbered) if isinstance(lines, Sized) else numbered,
                self._threads,
            )
        named = list(zip((self._line(*each, tokenized) for each in numbered), documents, strict=True))
        members = defaultdict[Hashable, list[Sentence]](list)
        for line, name in named:
            members[name] += line.sentences
        contexts = {
            name: self._engine.adapter.context(each)
            for name, each in members.items()
            if each and name is not None
        }
        return map_in_order(
            lambda each: self._best(each[0], contexts.get(each[1], ALONE), forced, nbest, explain),
            named,
            self._threads,
        )

    def _only(self, cluster: int) -> Topics:
        if self.mode == "none" or not 0 <= cluster < len(self.model.clusters):
            raise InputError(f"There is no cluster {cluster} to use in the mode {self.mode}.")
        return NO_TOPICS._replace(clusters=Ranked(np.array([cluster]), np.ones(1)))

    def _candidates(self, sentence: Sentence, topics: Topics, count: int) -> list[_Candidate]:
        found, options = self._engine.adapter.decode(sentence, topics, count)
        derivations = np.split(found.options, found.offsets[1:-1]) if count > 1 else [found.options]
        return [
            _Candidate(score, features, (Rendering(sentence, options, chosen),))
            for score, features, chosen in zip(
                found.scores.tolist(), found.features, derivations, strict=True
            )
        ]

    def _best(
        self, line: Line, context: Shared, forced: Topics | None, count: int, explain: bool
    ) -> list[Translation]:
        if not line.sentences:
            return [Translation(line.join([]), 0.0, dict.fromkeys(self._engine.adapter.features, 0.0), {})]
        topics = [forced or self._engine.adapter.topics(sentence, context) for sentence in line.sentences]
        of_sentences = map(partial(self._candidates, count=count), line.sentences, topics)
        candidates = reduce(partial(_extended, count=count), of_sentences)
        _, chief = max(zip(line.sentences, topics, strict=True), key=lambda each: len(each[0].words))
        weights = dict(zip(*(column.tolist() for column in chief.clusters), strict=True))
        retrieved = zip(*(column[:_DOCUMENTS_SHOWN].tolist() for column in chief.documents), strict=True)
        documents = [
            {"doc_id": self.model.document_name(each), "score": score} for each, score in retrieved if explain
        ]
        unknown = [word for sentence in line.sentences for word in sentence.unknown()]
        best: dict[str, Translation] = {}  # different tokens can give the same text
        for score, features, renderings in candidates:
            text, named = (
                line.join(renderings),
                dict(zip(self._engine.adapter.features, features.tolist(), strict=True)),
            )
            parts = zip(renderings, line.starts, strict=True) if explain else ()
            phrases = [phrase for each, start in parts for phrase in each.phrases(start)]
            tree: list[dict[str, Any]] = []
            for each in renderings if explain and self.model.extras and self.model.extras.has_trees else ():
                tree += each.tree(len(tree))
            best.setdefault(
                text, Translation(text, score, named, weights, documents, phrases, unknown, line.terms, tree)
            )
        return list(best.values())

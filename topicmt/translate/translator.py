"""Raw text in, raw text out."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, overload

import numpy as np

from topicmt.errors import InputError
from topicmt.topics.inference import NO_TOPICS, Ranked, Topics
from topicmt.translate.adapting import Adapter
from topicmt.translate.model import Model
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
    ) -> None:
        self.model, self.mode = model, model.checked_mode(adapt)
        self._features = list(model.starting_weights(self.mode))
        values = np.array([weights[name] for name in self._features]) if weights else model.weights(self.mode)
        self._adapter = Adapter(model, self.mode, values, beam)
        self._threads = checked_threads(threads)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        adapt: str | None = None,
        beam: int | None = None,
        threads: int | None = None,
    ) -> "Translator":
        """`beam` trades speed for quality. `threads` defaults to the number of cores."""
        return cls(Model(path), adapt=adapt, beam=beam, threads=threads)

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

    def _sentence(self, number: int, line: str, tokenized: bool) -> Sentence:
        try:
            return Sentence(self.model, line, tokenized)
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
        forced = None if cluster is None else self._only(cluster)
        numbered = enumerate(lines, 1)
        if documents is None:
            return map_in_order(
                lambda each: self._best(self._sentence(*each, tokenized), None, forced, nbest, explain),
                list(numbered) if isinstance(lines, Sized) else numbered,
                self._threads,
            )
        named = list(zip((self._sentence(*each, tokenized) for each in numbered), documents, strict=True))
        members = defaultdict(list)
        for sentence, name in named:
            members[name].append(sentence)
        contexts = {name: self._adapter.context(each) for name, each in members.items() if name is not None}
        return map_in_order(
            lambda each: self._best(each[0], contexts.get(each[1]), forced, nbest, explain),
            named,
            self._threads,
        )

    def _only(self, cluster: int) -> Topics:
        if self.mode == "none" or not 0 <= cluster < len(self.model.clusters):
            raise InputError(f"There is no cluster {cluster} to use in the mode {self.mode}.")
        return NO_TOPICS._replace(clusters=Ranked(np.array([cluster]), np.ones(1)))

    def _best(
        self, sentence: Sentence, context: Ranked | None, forced: Topics | None, count: int, explain: bool
    ) -> list[Translation]:
        if not sentence.tokens:
            return [Translation("", 0.0, dict.fromkeys(self._features, 0.0), {})]
        topics = forced or self._adapter.topics(sentence, context)
        found, options = self._adapter.decode(sentence, topics, count)
        weights = dict(zip(*(column.tolist() for column in topics.clusters), strict=True))
        retrieved = zip(*(column[:_DOCUMENTS_SHOWN].tolist() for column in topics.documents), strict=True)
        documents = [
            {"doc_id": self.model.document_name(each), "score": score} for each, score in retrieved if explain
        ]
        best: dict[str, Translation] = {}  # different tokens can give the same text
        for row, (score, features) in enumerate(
            zip(found.scores.tolist(), found.features.tolist(), strict=True)
        ):
            chosen = found.options[found.offsets[row] : found.offsets[row + 1]]
            text, phrases = (
                sentence.render(options, chosen),
                sentence.phrases(options, chosen) if explain else [],
            )
            named = dict(zip(self._features, features, strict=True))
            best.setdefault(text, Translation(text, score, named, weights, documents, phrases))
        return list(best.values())

"""Raw text in, raw text out."""

import re
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from os import PathLike
from typing import overload

from topicmt.errors import InputError
from topicmt.translate.model import Model
from topicmt.translate.sentence import Sentence
from topicmt.translate.threads import checked_threads, map_in_order

MAX_NBEST = 10_000
_LINE_BREAK = re.compile(r"(\r?\n)")


@dataclass(frozen=True)
class Translation:
    translation: str
    score: float  # the weighted sum of the features
    features: dict[str, float]


class Translator:
    """Translates with a stored model, on threads. It may be shared between threads."""

    def __init__(
        self, model: Model, *, adapt: str | None = None, beam: int | None = None, threads: int | None = None
    ) -> None:
        self.model = model
        self._decoder = model.decoder(model.weights(adapt), beam)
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
    def translate(self, text: str, *, tokenized: bool = False) -> str: ...  # type: ignore[overload-overlap]

    @overload
    def translate(self, text: Iterable[str], *, tokenized: bool = False) -> list[str]: ...

    def translate(self, text: str | Iterable[str], *, tokenized: bool = False) -> str | list[str]:
        """A translation for a text, or a list for several. Line breaks within a text are kept."""
        if isinstance(text, str):
            return self.translate([text], tokenized=tokenized)[0]
        texts = [_LINE_BREAK.split(each) for each in text]
        results = self.stream([line for parts in texts for line in parts[::2]], tokenized=tokenized)
        for parts in texts:
            parts[::2] = [next(results)[0].translation for _ in parts[::2]]
        return ["".join(parts) for parts in texts]

    def nbest(self, line: str, count: int, *, tokenized: bool = False) -> list[Translation]:
        """Up to `count` different translations of a line, best first."""
        return next(self.stream([line], nbest=count, tokenized=tokenized))

    def stream(
        self, lines: Iterable[str], *, nbest: int = 1, tokenized: bool = False
    ) -> Iterator[list[Translation]]:
        """Each line's best translations, in order, each as soon as it is ready."""
        if not 1 <= nbest <= MAX_NBEST:
            raise InputError(f"The number of translations must be from 1 to {MAX_NBEST:,}, not {nbest}.")

        def translate_numbered(numbered: tuple[int, str]) -> list[Translation]:
            try:
                sentence = Sentence(self.model, numbered[1], tokenized)
            except InputError as error:
                raise InputError(f"Line {numbered[0]} is {error}. Split it into sentences.") from None
            return self._best(sentence, nbest)

        numbered = enumerate(lines, 1)
        return map_in_order(
            translate_numbered, list(numbered) if isinstance(lines, Sized) else numbered, self._threads
        )

    def _best(self, sentence: Sentence, count: int) -> list[Translation]:
        names = self.model.features
        if not sentence.tokens:
            return [Translation("", 0.0, dict.fromkeys(names, 0.0))]
        found, options = self._decoder.decode(sentence.words, sentence.copies, count)
        best: dict[str, Translation] = {}  # different tokens can give the same text
        for row, (score, features) in enumerate(
            zip(found.scores.tolist(), found.features.tolist(), strict=True)
        ):
            text = sentence.render(options, found.options[found.offsets[row] : found.offsets[row + 1]])
            best.setdefault(text, Translation(text, score, dict(zip(names, features, strict=True))))
        return list(best.values())

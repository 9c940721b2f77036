"""The capital that a word has only because it starts a sentence."""

import re
from collections.abc import Callable, Sequence

_SYMBOL_FIRST = re.compile("[µα-ω](?![ά-ώ])")  # µm, α-helix


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def first_word(tokens: Sequence[str]) -> int | None:
    """Where the first word stands, after any quotes and brackets."""
    return next((position for position, token in enumerate(tokens) if is_word(token)), None)


def true_case(word: str, count_within_sentences: Callable[[str], int]) -> str:
    """A first word, in the form that it has more often elsewhere."""
    lowered = word[:1].lower() + word[1:]
    return lowered if count_within_sentences(lowered) > count_within_sentences(word) else word


def with_true_case(tokens: list[str], count_within_sentences: Callable[[str], int]) -> list[str]:
    first = first_word(tokens)
    return [
        true_case(token, count_within_sentences) if at == first else token for at, token in enumerate(tokens)
    ]


def capitalised(word: str) -> str:
    """Words such as iPod and os.path are names, and keep their case."""
    is_name = not word.islower() or {".", "_"} & set(word) or _SYMBOL_FIRST.match(word)
    return word if is_name else word[0].title() + word[1:]

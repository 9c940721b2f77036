"""Words from runs of Chinese or Japanese script."""

from collections.abc import Callable, Collection
from functools import cache

from topicmt.errors import SetupError

Segmenter = Callable[[str], list[str]]


@cache
def library_segmenter(language: str) -> Segmenter:
    if language == "zh":
        import rjieba

        return rjieba.cut
    try:
        import fugashi
        import unidic_lite
    except ImportError as error:
        raise SetupError(
            "Japanese needs the extra [ja]. In topicmt's source folder, run: pip install '.[ja]'"
        ) from error
    folder = unidic_lite.DICDIR  # named, because fugashi prefers any other UniDic that it finds
    tagger = fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')
    return lambda run: tagger.parse(run).split()


def longest_match_segmenter(lexicon: Collection[str]) -> Segmenter:
    """From left to right, the longest word of the lexicon, or else one character (Huang et al., 3.4)."""
    is_word = {word[:end]: False for word in lexicon for end in range(2, len(word))}
    is_word |= dict.fromkeys(lexicon, True)

    def segment(run: str) -> list[str]:
        words, start = [], 0
        while start < len(run):
            end = reach = start + 1
            while reach < len(run) and (prefix := run[start : reach + 1]) in is_word:
                reach += 1
                end = reach if is_word[prefix] else end
            words.append(run[start:end])
            start = end
        return words

    return segment

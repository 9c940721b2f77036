"""Traits of a translation (Devlin and Matsoukas 2012), as sums over its rules."""

from topicmt.features.options import Options, position_of, source_length
from topicmt.native.intrinsics import bit_length, trailing_zeros
from topicmt.native.jit import Array, kernel
from topicmt.rules.table import links_of

TRAIT_FEATURES = ("untranslated_content", "crossing", "words_per_rule")


@kernel
def add_traits(is_content: Array, column: int, options: Options, rows: Array) -> None:
    """Each is summed over the source words, whose number is the same for all translations."""
    for row in rows:
        option, features = options.records[row], options.features[row]
        for at in range(source_length(option)):
            links, crosses = links_of(option.shape, at), False
            for other in range(source_length(option) if links else 0):
                earlier, later = (
                    links_of(option.shape, min(at, other)),
                    links_of(option.shape, max(at, other)),
                )
                crosses |= other != at and bit_length(earlier) - 1 > trailing_zeros(later)
            features[column] += links == 0 and is_content[position_of(option, at)]
            features[column + 1] += crosses
            features[column + 2] += option.length

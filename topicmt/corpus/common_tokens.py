"""What a model keeps of token sharing: which source words are shared, and which target words are fixed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.jit import Array
from topicmt.store.arrays import load_fields

# By text.sharing.value_of and text.boundaries.bracket_code.
TARGET_WORD = np.dtype([("value", "u8"), ("bracket", "i8")])


class CommonTokens(NamedTuple):
    # By source word: its common token's id in each vocabulary, or 0 if it is not shared.
    in_source: Array
    in_target: Array
    is_plain: Array  # by source word: neither shared, nor a numeral, nor a bracket
    target_words: Array


def load_common_tokens(folder: Path) -> CommonTokens:
    return load_fields(CommonTokens, folder)

"""A cache of fixed size for scores that a search asks for many times. A new key displaces an old one."""

import numpy as np

from topicmt.native.hashing import MULTIPLIER
from topicmt.native.jit import Array, Key, inline, int64

_ENTRY = np.dtype([("key", "u8"), ("first", "f4"), ("second", "f4")], align=True)
_LARGEST_BITS = 16


def new_memo(size: int) -> Array:
    return np.zeros(1 << min(size.bit_length(), _LARGEST_BITS), _ENTRY)


@inline
def memo_for(memo: Array, key: Key) -> tuple[int, bool]:
    """The key's slot, and whether the caller must fill it in."""
    slot = int64((key * MULTIPLIER) >> np.uint64(40)) & (len(memo) - 1)
    is_new, memo[slot].key = memo[slot].key != key, key
    return slot, is_new

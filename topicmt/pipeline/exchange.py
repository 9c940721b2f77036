"""The shuffle. Each task writes its records as one file with a block for each destination.

Blocks move through the work folder, not through the JVM, which would copy and serialise them twice.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import offsets_of, order_by
from topicmt.native.jit import Array
from topicmt.store.arrays import load_array, save_arrays


class Exchange(NamedTuple):
    folder: Path
    senders: int
    receivers: int

    def _sent_by(self, sender: int) -> Path:
        return self.folder / f"{sender:05}"

    def send(self, sender: int, records: Array, destinations: Array) -> Array:
        """Records keep their order within a block. Returns the order in which they were written."""
        order, bounds = order_by(destinations, self.receivers)
        save_arrays(self._sent_by(sender), records=records.take(order, axis=0), bounds=bounds)
        return order

    def receive_blocks(self, receiver: int) -> tuple[Array, Array]:
        """The receiver's blocks end to end, in order of sender, and their bounds."""
        blocks = []
        for folder in map(self._sent_by, range(self.senders)):
            start, end = load_array(folder, "bounds")[receiver : receiver + 2]
            blocks.append(load_array(folder, "records")[start:end])
        bounds = offsets_of([len(block) for block in blocks])
        joined = np.empty((bounds[-1], *blocks[0].shape[1:]), blocks[0].dtype)
        for start, end in zip(bounds[-2::-1], bounds[:0:-1], strict=True):
            joined[start:end].view(np.uint8)[:] = blocks.pop().view(
                np.uint8
            )  # far faster than field by field
        return joined, bounds

    def receive(self, receiver: int) -> Array:
        return self.receive_blocks(receiver)[0]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

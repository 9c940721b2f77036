"""The shuffle. Each task writes its records as one file with a block for each destination.

Blocks move through the work folder, not through the JVM, which would copy and serialise them twice.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import offsets_of, order_by
from topicmt.native.jit import Array
from topicmt.store.arrays import read_header, read_into, write_array
from topicmt.store.attempts import attempt
from topicmt.store.locations import REQUESTS_AT_ONCE, is_remote, remove


class _Block(NamedTuple):
    path: Path
    position: int
    shape: tuple[int, ...]
    dtype: np.dtype


def _find_block(path: Path, receiver: int) -> _Block:
    with path.open("rb") as file:
        start, end = read_into(file, np.empty(*read_header(file)))[receiver : receiver + 2].tolist()
        (_, *row), dtype = read_header(file)
        return _Block(path, file.tell() + start * np.empty(row, dtype).nbytes, (end - start, *row), dtype)


def _read_block(block: _Block, out: Array) -> None:
    if len(out):
        with block.path.open("rb") as file:
            file.seek(block.position)
            read_into(file, out)


class Exchange(NamedTuple):
    folder: Path
    senders: int
    receivers: int

    def _sent_by(self, sender: int) -> Path:
        return self.folder / f"{sender:05}"

    def send_blocks(self, sender: int, records: Array, bounds: Array) -> None:
        with attempt(self._sent_by(sender)) as private, private.open("wb") as file:
            write_array(file, bounds)
            write_array(file, records)

    def send(self, sender: int, records: Array, destinations: Array) -> Array:
        """Records keep their order within a block. Returns the order in which they were written."""
        order, bounds = order_by(destinations, self.receivers)
        self.send_blocks(sender, records.take(order, axis=0), bounds)
        return order

    def receive_blocks(self, receiver: int) -> tuple[Array, Array]:
        """The receiver's blocks end to end, in order of sender, and their bounds."""
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
            each = threads.map if is_remote(self.folder) else map
            blocks = list(
                each(_find_block, map(self._sent_by, range(self.senders)), [receiver] * self.senders)
            )
            bounds = offsets_of([block.shape[0] for block in blocks])
            joined = np.empty((bounds[-1], *blocks[0].shape[1:]), blocks[0].dtype)
            list(each(_read_block, blocks, np.split(joined, bounds[1:-1])))
        return joined, bounds

    def receive(self, receiver: int) -> Array:
        return self.receive_blocks(receiver)[0]

    def discard(self) -> None:
        remove(self.folder)

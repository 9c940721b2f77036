"""Working through lines on threads, in order, without waiting for lines that have not arrived."""

import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from topicmt.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
_AHEAD_PER_THREAD = 32


def checked_threads(threads: int | None) -> int:
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"The number of threads must be at least 1, not {threads}.")
    return threads


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    if threads == 1 or (isinstance(items, Sized) and len(items) < 2):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: queue.SimpleQueue[Future[Result] | None] = queue.SimpleQueue()
    room = threading.Semaphore(threads * _AHEAD_PER_THREAD)

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                pending.put(pool.submit(function, item))
        except BaseException as error:  # raised in its turn, after the results before it
            failed: Future[Result] = Future()
            failed.set_exception(error)
            pending.put(failed)
        pending.put(None)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while future := pending.get():
            yield future.result()
            room.release()
    finally:
        pool.shutdown(cancel_futures=True)
        room.release()  # the feeder's next submit fails, which ends it

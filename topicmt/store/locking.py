"""Holding a folder against other runs, in a way that does not outlive the holder."""

import fcntl
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from topicmt.errors import InputError
from topicmt.store.attempts import attempt
from topicmt.store.locations import is_remote, remove

LOCK = ".topicmt-lock"
LEASE_SECONDS = 120
_RENEWALS_IN_A_LEASE = 8


def _machine() -> str:
    """Containers can share a host name, but not a namespace of process ids."""
    namespace = Path("/proc/self/ns/pid")
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{socket.gethostname()} {boot.read_text()} {namespace.readlink()}" if boot.exists() else ""


def _has_died(holder: dict) -> bool:
    if not holder["machine"] or holder["machine"] != _machine():
        return False
    try:
        os.kill(holder["process"], 0)  # asks only whether it exists
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


class _Lease:
    """S3 has no locks. Each contender writes a claim and then looks for others', so two never both win."""

    def __init__(self, folder: Path) -> None:
        self._claim, self._renewed = folder / uuid.uuid4().hex, time.monotonic()
        self.released = threading.Event()

    def _write(self) -> None:
        started = time.monotonic()
        with attempt(self._claim) as private:
            private.write_text(json.dumps({"machine": _machine(), "process": os.getpid()}))
        self._renewed = started

    def acquire(self) -> bool:
        self._write()
        now = self._claim.stat().st_mtime_ns  # by the server's clock
        for other in set(self._claim.parent.iterdir()) - {self._claim}:
            with suppress(FileNotFoundError):
                is_old = now - other.stat().st_mtime_ns > LEASE_SECONDS * 1e9
                if not (is_old or _has_died(json.loads(other.read_bytes()))):
                    return False
                remove(other)
        return True

    def _holds(self) -> bool:
        return time.monotonic() - self._renewed < LEASE_SECONDS * 0.9 and self._claim.is_file()

    def keep(self) -> None:
        while not self.released.wait(LEASE_SECONDS / _RENEWALS_IN_A_LEASE):
            with suppress(OSError):
                if self._holds():
                    self._write()

    def check(self) -> None:
        if not self._holds():
            raise RuntimeError(f"The lock on {self._claim.parent.parent} ran out. Run again to resume.")

    def release(self) -> None:
        with suppress(OSError):
            remove(self._claim)


@contextmanager
def exclusive(folder: Path, busy: str | None) -> Iterator[Callable[[], None]]:
    """Yields a check that the lock is still held. Without a `busy` message, a local lock is waited for."""
    if is_remote(folder):
        lease = _Lease(folder / LOCK)
        keeper = threading.Thread(target=lease.keep, daemon=True)
        keeper.start()
        try:
            if not lease.acquire():
                raise InputError(f"{busy} A dead run's lock is taken over after {LEASE_SECONDS} seconds.")
            yield lease.check
        finally:
            lease.released.set()
            keeper.join()
            lease.release()
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError:
            raise InputError(busy) from None
        yield lambda: None

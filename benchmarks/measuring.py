"""Wall time, CPU time and peak memory of a command with all its processes. Linux only."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

_SAMPLE_SECONDS = 0.02
_MEMORY_EVERY = 10


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_gb: float  # resident memory, summed over processes
    output: str = ""
    log: str = ""

    def then(self, other: "Cost") -> "Cost":
        return Cost(
            self.wall + other.wall, self.cpu + other.cpu, max(self.peak_gb, other.peak_gb), other.output
        )


def _busy_seconds() -> float:
    """Of the whole machine, because Spark's workers outlive their parents and report to nobody."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def resident_bytes() -> Counter[int]:
    """Summed over the processes of each session, by its leader's id."""
    sizes = Counter()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            fields = path.read_text().rpartition(")")[2].split()
            sizes[int(fields[3])] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    return sizes


def measure(*command: object, stdin: Path | None = None, cwd: Path | None = None) -> Cost:
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as log,
        Path(stdin or os.devnull).open("rb") as source,
    ):
        started, busy, peak, samples = time.perf_counter(), _busy_seconds(), 0, 0
        process = subprocess.Popen(
            list(map(str, command)), stdin=source, stdout=out, stderr=log, cwd=cwd, start_new_session=True
        )
        while process.poll() is None:
            if samples % _MEMORY_EVERY == 0:
                peak = max(peak, resident_bytes()[process.pid])
            samples += 1
            time.sleep(_SAMPLE_SECONDS)
        cost = time.perf_counter() - started, _busy_seconds() - busy, peak / 1e9
        out.seek(0)
        log.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{log.read().decode(errors='replace')[-2000:]}")
        return Cost(*cost, out.read().decode(), log.read()[-10_000:].decode(errors="replace"))

"""Cutting input into pieces, so that no task holds more than a bounded part of it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from topicmt.pipeline.spark import Spark

Item = TypeVar("Item")


def cut(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """As Python 3.12's itertools.batched."""
    remaining = iter(items)
    while piece := list(islice(remaining, size)):
        yield piece


def save_pieces(
    spark: Spark,
    folder: Path,
    batches: Iterable[Any],
    read: Callable[[Any], Iterable[Item]],
    save: Callable[[Path, Item], None],
) -> list[str]:
    """A task for each batch of files saves the pieces that it reads. Returns their names in `folder`."""

    def task(numbered: tuple[int, Any]) -> list[str]:
        names: list[str] = []
        for piece in read(numbered[1]):
            names.append(f"{numbered[0]:05}-{len(names):05}")
            save(folder / names[-1], piece)
        return names

    return list(chain.from_iterable(spark.map(task, list(enumerate(batches)))))

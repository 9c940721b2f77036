"""Named arrays as a folder of .npy files. Local ones are memory-mapped on loading."""

import gc
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from topicmt.errors import InputError
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.store.attempts import attempt
from topicmt.store.locations import is_remote

Fields = TypeVar("Fields", bound=Any)
_CHUNK_BYTES = 1 << 23


@contextmanager
def _parsing() -> Iterator[None]:
    """numpy's headers go through Python's parser, and 3.11's fails if it is entered twice.

    numba's compiler uses it too, and a garbage collection can run any code in the middle of a parse.
    """
    with global_compiler_lock:
        collects = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collects:
                gc.enable()


def write_array(file: IO[bytes], array: Array) -> None:
    """As np.save does, but that hides the cause when the disk is full."""
    array = np.asarray(array, order="C")
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)


def save_arrays(folder: Path, **arrays: Array) -> None:
    with attempt(folder) as private:
        private.mkdir()
        for name, array in arrays.items():
            with (private / f"{name}.npy").open("wb") as file:
                write_array(file, array)


def add_array(folder: Path, name: str, array: Array) -> None:
    with attempt(folder / f"{name}.npy") as private, private.open("wb") as file:
        write_array(file, array)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of the array that comes next."""
    np.lib.format.read_magic(file)
    with _parsing():
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return shape, dtype


def read_into(file: IO[bytes], array: Array) -> Array:
    if array.size and file.readinto(array.reshape(-1).view(np.uint8)) != array.nbytes:  # type: ignore[attr-defined]
        raise EOFError("the array is cut short")
    return array


def load_array(folder: Path, name: str) -> Array:
    path = folder / f"{name}.npy"
    try:
        if not is_remote(path):
            with _parsing():
                return np.asarray(np.load(path, mmap_mode="r"))
        with path.open("rb") as file:
            array = read_into(file, np.empty(*read_header(file)))
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy or train it again.") from error
    array.flags.writeable = False  # as a mapped one is, so that kernels are compiled once
    return array


def load_arrays(folder: Path, names: Iterable[str]) -> list[Array]:
    return [load_array(folder, name) for name in names]


def load_fields(kind: type[Fields], folder: Path) -> Fields:
    """A NamedTuple of the arrays that are named as its fields."""
    return kind(*load_arrays(folder, kind._fields))


def join_arrays(parts: Sequence[Path], name: str, folder: Path) -> Array:
    """Write the parts' arrays of one name end to end, without holding any. Returns their bounds."""
    paths, lengths = [part / f"{name}.npy" for part in parts], []
    for path in paths:
        with path.open("rb") as file:
            shape, dtype = read_header(file)
        lengths.append(shape[0])
    header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False}
    with attempt(folder / f"{name}.npy") as private, private.open("wb") as joined:
        np.lib.format.write_array_header_1_0(joined, header | {"shape": (sum(lengths), *shape[1:])})
        for path in paths:
            with path.open("rb") as file:
                read_header(file)
                shutil.copyfileobj(file, joined, _CHUNK_BYTES)
    return offsets_of(lengths)

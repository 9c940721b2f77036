"""Named arrays as a folder of .npy files, memory-mapped on loading."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from topicmt.errors import InputError
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.store.attempts import attempt


def save_arrays(folder: Path, **arrays: Array) -> None:
    with attempt(folder) as private:
        private.mkdir()
        for name, array in arrays.items():
            np.save(private / f"{name}.npy", array)


def load_array(folder: Path, name: str) -> Array:
    path = folder / f"{name}.npy"
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy or train it again.") from error


def load_arrays(folder: Path, names: Iterable[str]) -> list[Array]:
    return [load_array(folder, name) for name in names]


def join_arrays(parts: Sequence[Path], name: str, folder: Path) -> Array:
    """Write the parts' arrays of one name end to end, holding one at a time. Returns their bounds."""
    first = load_array(parts[0], name)
    bounds = offsets_of([len(load_array(part, name)) for part in parts])
    header = np.lib.format.header_data_from_array_1_0(first) | {"shape": (int(bounds[-1]), *first.shape[1:])}
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            load_array(part, name).tofile(file)
    return bounds

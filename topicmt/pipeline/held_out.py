"""Choosing documents to tune on, for a run without a dev set."""

from collections import Counter
from pathlib import Path

import numpy as np

from topicmt.corpus.formats.rows import Row
from topicmt.corpus.tables import read_table
from topicmt.pipeline.reading import pieces_of
from topicmt.pipeline.stages import Stage

FEWEST_PAIRS_TO_TUNE = 20
_LARGEST_SHARE = 0.1
_OVERSAMPLING = 8


def _keys(piece: Path, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's key, and whether the row is usable."""
    table = read_table(piece, [column, "reason"])
    return table[column].to_numpy(), table["reason"].is_null().to_numpy()


def _choose(pieces: list[Path], column: str, wanted: int, rows: int) -> tuple[list[int], int]:
    """Keys are hashes, so the lowest are a random sample. No one unit may fill a quarter of it."""
    highest = np.uint64(min(2**64 - 1, 2**64 * _OVERSAMPLING * wanted // rows))
    sizes: Counter[int] = Counter()
    for keys, usable in (_keys(piece, column) for piece in pieces):
        sizes.update(keys[usable & (keys <= highest)].tolist())
    chosen, pairs = [], 0
    for key in sorted(sizes):
        if pairs < wanted and sizes[key] <= max(wanted // 4, FEWEST_PAIRS_TO_TUNE):
            chosen.append(key)
            pairs += sizes[key]
    return chosen, pairs


def hold_out(tokenised: Stage, most_pairs: int) -> list[Row]:
    """Whole documents; runs of lines where documents are too large; nothing from a tiny corpus."""
    pieces = [piece / "rows.parquet" for piece in pieces_of(tokenised)]
    usable_rows = sum(int(_keys(piece, "run")[1].sum()) for piece in pieces)
    wanted = min(most_pairs, int(usable_rows * _LARGEST_SHARE))
    if wanted < FEWEST_PAIRS_TO_TUNE:
        return []
    for column in ("document", "run"):
        chosen, pairs = _choose(pieces, column, wanted, usable_rows)
        if pairs >= wanted // 2:
            break
    keys_chosen = np.array(chosen, np.uint64)
    rows: dict[int, Row] = {}
    for piece in pieces:
        keys, usable = _keys(piece, column)
        if (taken := usable & np.isin(keys, keys_chosen)).any():
            table = read_table(piece, ["id", "line", "source", "target", "doc_id", "domain"]).filter(taken)
            rows |= {row.pop("id"): Row(**row) for row in table.to_pylist()}
    # A pair that other documents repeat stays in training, so it is no use for tuning.
    for piece in pieces:
        (keys, usable), ids = _keys(piece, column), _keys(piece, "id")[0]
        elsewhere = ids[usable & ~np.isin(keys, keys_chosen)]
        for repeated in np.intersect1d(elsewhere, np.array(list(rows), np.uint64)).tolist():
            del rows[repeated]
    return list(rows.values()) if len(rows) >= FEWEST_PAIRS_TO_TUNE // 2 else []

"""Repeated bisection by cosine, as CLUTO does it for Ito et al. (2008, section 2).

The criterion is CLUTO's I2: the summed cosine of each document with its cluster's centroid, which is the
length of the cluster's summed unit vectors. scikit-learn's BisectingKMeans minimises Euclidean distance
to centroids that it does not normalise, a different criterion.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topicmt.native.jit import Array
from topicmt.topics.documents import Bags

_TRIALS = 3
_MAX_STEPS = 12
_REFITTING_STEPS = 2


class Tree(NamedTuple):
    """Split number k moves the documents of cluster parents[k] that lie above planes[k] to cluster k + 1."""

    parents: Array
    planes: Array


class _Split(NamedTuple):
    gain: float
    plane: Array
    above: Array


def document_vectors(bags: Bags, weights: Array) -> csr_array:
    """TF-IDF rows of unit length, with a column for each word that has a weight."""
    counts = csr_array(
        (1 + np.log(bags.counts.clip(1)), bags.terms, bags.offsets), (len(bags.keys), len(weights))
    )
    vectors = counts[:, np.flatnonzero(weights)]
    vectors.data *= weights[weights > 0][vectors.indices]
    lengths = np.sqrt((vectors * vectors).sum(axis=1))
    vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
    return vectors.astype(np.float32)


def _length(vector: Array) -> float:
    return float(np.sqrt(np.square(vector).sum()))  # not BLAS, whose sums vary with its threads


def _two_means(vectors: csr_array, whole: Array, above: Array) -> _Split | None:
    split = None
    for _ in range(_MAX_STEPS):
        upper = above.astype(np.float32) @ vectors
        lengths = _length(upper), _length(whole - upper)
        if min(lengths) < 0.5:  # less than one document
            return None
        plane = upper / lengths[0] - (whole - upper) / lengths[1]
        gain = sum(lengths) - _length(whole)
        moved = vectors @ plane > 0
        split = _Split(gain, plane, moved)
        if np.array_equal(moved, above):
            break
        above = moved
    return split if split and split.gain > 1e-4 and 0 < split.above.sum() < len(above) else None


def _best_split(vectors: csr_array, random: np.random.Generator) -> _Split | None:
    whole = vectors.sum(axis=0)
    halves = (random.permutation(vectors.shape[0]) % 2 == 0 for _ in range(_TRIALS))
    splits = filter(None, (_two_means(vectors, whole, above) for above in halves))
    return max(splits, key=lambda split: split.gain, default=None)


def _refitted(vectors: csr_array, above: Array, below: Array) -> tuple[Array, Array]:
    """An earlier split's plane and upper side, from the documents that it had on each side."""
    for _ in range(_REFITTING_STEPS):
        upper, lower = (side.astype(np.float32) @ vectors for side in (above, below))
        plane = upper / max(_length(upper), 1e-9) - lower / max(_length(lower), 1e-9)
        is_one_sided = not (above.any() and below.any())
        above = vectors @ plane > 0
        below = ~above
        if is_one_sided:
            break
    return plane, above


def _descendants(parents: Array, cluster: int) -> list[int]:
    found = [cluster]
    for new, parent in enumerate(parents.tolist(), 1):
        found += [new] * (new > cluster and parent in found)
    return found


def bisect(vectors: csr_array, clusters: int, earlier: tuple[Array, Array] | None = None) -> Tree:
    """Make the split that gains most, until there are enough clusters or none can be split.

    `earlier` is a tree's parents and the cluster that each document had in it, or -1. Its splits are made
    again first, so each cluster keeps its number.
    """
    random = np.random.default_rng(0)
    members = [np.flatnonzero(np.diff(vectors.indptr))]
    splits: dict[int, _Split | None] = {}
    parents, planes = [], []
    for new, parent in enumerate(earlier[0][: clusters - 1].tolist() if earlier else (), 1):
        assert earlier
        rows = members[parent]
        above = np.isin(earlier[1][rows], _descendants(earlier[0], new))
        plane, above = _refitted(vectors[rows], above, ~above & (earlier[1][rows] >= 0))
        members[parent] = rows[~above]
        members.append(rows[above])
        parents.append(parent)
        planes.append(plane)
    while len(members) < clusters:
        for cluster, rows in enumerate(members):
            if cluster not in splits:
                splits[cluster] = _best_split(vectors[rows], random)
        possible = {cluster: split for cluster, split in splits.items() if split}
        if not possible:
            break
        parent = max(possible, key=lambda cluster: possible[cluster].gain)
        rows, split = members[parent], possible[parent]
        members[parent] = rows[~split.above]
        members.append(rows[split.above])
        parents.append(parent)
        planes.append(split.plane)
        del splits[parent]
    return Tree(
        np.array(parents, np.int32), np.array(planes, np.float32).reshape(len(parents), vectors.shape[1])
    )


def assign(vectors: csr_array, tree: Tree) -> Array:
    clusters = np.zeros(vectors.shape[0], np.uint16)
    for new, (parent, plane) in enumerate(zip(*tree, strict=True), 1):
        rows = np.flatnonzero(clusters == parent)
        clusters[rows[vectors[rows] @ plane > 0]] = new
    return clusters


def deal(keys: Array, shares: list[float]) -> Array:
    """Clusters at random, in these proportions. Keys are hashes, so they serve as the dice."""
    dice = (keys % 1_000_003) / 1_000_003
    return np.searchsorted(np.cumsum(shares)[:-1] / sum(shares), dice, "right").astype(np.uint16)

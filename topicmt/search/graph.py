"""The hypergraph that both searches build. Node 0 stands before the sentence."""

from typing import NamedTuple

import numpy as np

from topicmt.features.joints import JOINT_COUNT
from topicmt.features.options import Options
from topicmt.native.jit import Array
from topicmt.rules.table import MOST_GAPS

NOTHING = -1
# An arc's tails fill its option's gaps. In a phrase search, its one tail stands before the option.
ARC = np.dtype(
    [
        ("score", "f8"),  # of the best derivation that ends with this arc
        ("tails", "i4", (MOST_GAPS,)),
        ("option", "i4"),
        ("sibling", "i4"),  # the arc into the same node that was added before it
        ("lm", "f4"),
        ("joint", "f4", (JOINT_COUNT,)),
        ("backward", "i1"),  # orientations, or NOTHING in a chart
        ("forward", "i1"),
        ("fillings", "i1", (MOST_GAPS,)),  # of labelled gaps, or NOTHING
    ],
    align=True,
)


class Graph(NamedTuple):
    nodes: Array  # records with a score, a best_arc and a last_arc
    arcs: Array
    goal: int
    options: Options
    joint_columns: Array

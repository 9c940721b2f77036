import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmt.native.grouping import SLOT, group, key_order, order_by, records
from topicmt.native.hashing import Table, build_section, find_all, sections_of


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3))))
def test_groups_are_numbered_by_first_appearance(rows):
    keys, labels = np.array(rows, np.int64).reshape(-1, 2).T
    numbers = {}
    assert group(keys, labels).of_row.tolist() == [numbers.setdefault(row, len(numbers)) for row in rows]


@given(st.lists(st.integers(0, 5)))
def test_order_by_is_a_stable_sort(labels):
    order, offsets = order_by(np.array(labels, np.int64), 6)
    assert order.tolist() == sorted(range(len(labels)), key=labels.__getitem__)
    assert np.diff(offsets).tolist() == [labels.count(label) for label in range(6)]


@given(st.lists(st.integers(0, 40) | st.integers(0, 2**64 - 1)))
def test_key_order_is_a_stable_sort(keys):
    assert key_order(np.array(keys, np.uint64)).tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@pytest.mark.parametrize(("count", "sections"), [(0, 2), (1, 3), (5000, 1), (5000, 7)])
def test_a_table_finds_its_keys_and_no_others(count, sections):
    keys, others = np.random.default_rng(0).integers(0, 2**64, (2, 5000), np.uint64)
    entries = records(SLOT, key=np.sort(keys[:count]), value=np.arange(count))
    parts = [
        build_section(entries[sections_of(entries["key"], sections) == at], sections)
        for at in range(sections)
    ]
    table = Table(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))
    assert table.slots["value"][find_all(table, entries["key"])].tolist() == list(range(count))
    assert (find_all(table, others) == -1).all()

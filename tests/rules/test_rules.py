import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from tests.rules.aligned import PAIRS, aligned_text
from topicmt.config import RuleSettings
from topicmt.native.hashing import Table
from topicmt.rules.counting import count_rules
from topicmt.rules.extraction import extract_phrases
from topicmt.rules.matching import match_phrases
from topicmt.rules.table import DISCONTINUOUS, LEXICAL_STEP, MONOTONE, SWAP, RuleTable, source_index

MAX_LENGTH = 4


def consistent_boxes(source, target, links):
    def spans(words):
        return [
            range(start, end)
            for start in range(len(words))
            for end in range(start + 1, min(start + MAX_LENGTH, len(words)) + 1)
        ]

    for rows, columns in product(spans(source), spans(target)):
        if any(i in rows for i, _ in links) and all((i in rows) == (j in columns) for i, j in links):
            yield rows, columns


def phrase(words, span):
    return tuple(words[at] for at in span)


def test_instances_are_the_consistent_boxes_with_their_links_and_lexical_weights():
    counts = Counter()
    for source, target, links in PAIRS:
        counts.update((source[i], target[j]) for i, j in links)
        counts.update((word, None) for i, word in enumerate(source) if all(i != link[0] for link in links))
        counts.update((None, word) for j, word in enumerate(target) if all(j != link[1] for link in links))
    totals = Counter(given for (given, _), count in counts.items() for _ in range(count))
    text, expected = aligned_text(PAIRS), {}
    for row, (source, target, links) in enumerate(PAIRS):
        for rows, columns in consistent_boxes(source, target, links):
            weight = 0
            for j in columns:
                given = [source[i] for i, linked in links if linked == j] or [None]
                weight += math.log(np.mean([counts[word, target[j]] / totals[word] for word in given]))
            bits = sum(1 << (8 * (i - rows[0]) + j - columns[0]) for i, j in links if i in rows)
            starts = text.source.text.offsets[row] + rows[0], text.target.text.offsets[row] + columns[0]
            expected[*starts, len(rows), len(columns), bits] = weight
    instances = extract_phrases(text, MAX_LENGTH)
    instances["shape"] &= 2**56 - 1
    boxes = instances[["source_start", "target_start", "source_length", "target_length", "shape"]].tolist()
    assert len(boxes) == len(expected)
    assert dict(
        zip(boxes, (instances["target_lexical"] * LEXICAL_STEP).tolist(), strict=True)
    ) == pytest.approx(expected, abs=-LEXICAL_STEP * 0.51)


def test_orientations_look_at_whole_blocks():
    # The target takes the source's words in the order 1 2 0 3.
    instances = extract_phrases(
        aligned_text([([3, 4, 5, 6], [4, 5, 3, 6], [(0, 2), (1, 0), (2, 1), (3, 3)])]), 1
    )
    assert instances["backward"].tolist() == [SWAP, DISCONTINUOUS, MONOTONE, MONOTONE]
    assert instances["forward"].tolist() == [DISCONTINUOUS, MONOTONE, DISCONTINUOUS, MONOTONE]


@pytest.mark.parametrize("limit", [1000, 3])
def test_the_table_holds_each_sources_commonest_rules_and_its_count_before_pruning(limit):
    expected = {}
    for source, target, links in PAIRS:
        for rows, columns in consistent_boxes(source, target, links):
            expected.setdefault(phrase(source, rows), Counter())[phrase(target, columns)] += 1
    text = aligned_text(PAIRS)
    instances = extract_phrases(text, MAX_LENGTH)
    instances["source_lexical"] = instances["target_lexical"] = 0  # so that counts alone rank
    section = count_rules(instances, RuleSettings(per_source=limit, max_loose_length=7))
    slots = source_index(section.sources, len(section.rules), 1)
    sources = Table(slots, np.array([0, len(slots)]))
    table = RuleTable(sources, section.rules, np.array([0, len(section.rules)]), text.target.text.words)
    for source, targets in expected.items():
        matches, _ = match_phrases(table, np.array(source, np.int32), MAX_LENGTH)
        (match,) = matches[matches["end"] - matches["start"] == len(source)]
        rules = table.rules[match["first_rule"] :][: match["rules"]]
        found = {
            tuple(table.target_text[rule["target_start"] :][: rule["target_length"]]): rule["count"]
            for rule in rules
        }
        assert match["count"] == targets.total()
        assert found.items() <= targets.items()
        assert sorted(found.values()) == sorted(targets.values())[-limit:]
    by_rule = np.bincount(section.cluster_counts["entry"], section.cluster_counts["count"])
    assert by_rule.tolist() == section.rules["count"].tolist()

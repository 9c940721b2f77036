import random
from itertools import combinations, product

import numpy as np
import pytest

from tests.rules.aligned import PAIRS, aligned_text
from topicmt.config import RuleSettings
from topicmt.corpus.sentences import sentences_from
from topicmt.native.hashing import Table
from topicmt.rules.counting import count_rules
from topicmt.rules.extraction import extract_phrases
from topicmt.rules.gaps import extract_gapped
from topicmt.rules.matching import match_phrases
from topicmt.rules.table import FIRST_GAP, RuleTable, links_in, source_index
from topicmt.rules.trees import FLOATING, OUTSIDE, nodes_of

MAX_SPAN = 7


def near_diagonal(count):
    chance = random.Random(1)
    for _ in range(count):
        source, target = ([chance.randrange(3, 6) for _ in range(9)] for _ in range(2))
        order = sorted(range(9), key=lambda at: at + chance.uniform(0, 2.5))
        yield source, target, [link for link in enumerate(order) if chance.random() < 0.8]


def random_heads(length, chance):
    order, heads = chance.sample(range(length), length), [-1] * length
    for rank, word in enumerate(order[1:], 1):
        heads[word] = min(order[:rank], key=lambda other: abs(other - word) + chance.random())
    return heads


TEXT = [*PAIRS, *near_diagonal(30)]
HEADS = [random_heads(len(target), random.Random(row)) for row, (_, target, _) in enumerate(TEXT)]


def roots_of(heads, span):
    """By the paper's definitions. None if the span is neither fixed nor floating."""
    roots = [at for at in span if heads[at] not in span]
    reached = {head for at, head in enumerate(heads) if at not in span and head in span}
    is_fixed = len(roots) == 1 and reached <= set(roots)
    is_floating = len({heads[at] for at in roots}) == 1 and not reached and len(roots) <= 4
    return roots if is_fixed or is_floating else None


def tight_boxes(source, links):
    for start, end in combinations(range(len(source) + 1), 2):
        inside = [j for i, j in links if start <= i < end]
        if {start, end - 1} <= {i for i, _ in links} and end - start <= MAX_SPAN:
            rows, columns = range(start, end), range(min(inside), max(inside) + 1)
            if all(i in rows for i, j in links if j in columns):
                yield rows, columns


def symbols_of(words, span, gaps):
    """Each with the positions that it stands for."""
    for at in span:
        number = next((number for number, gap in enumerate(gaps) if at in gap), None)
        if number is None or at == gaps[number][0]:
            yield (words[at], [at]) if number is None else (FIRST_GAP + number, gaps[number])


def expected_rules(has_trees):
    rules = {}
    for row, (source, target, links) in enumerate(TEXT):
        heads = HEADS[row]
        boxes = [box for box in tight_boxes(source, links) if not has_trees or roots_of(heads, box[1])]
        for rows, columns in boxes:
            inside = [box for box in boxes if set(box[0]) < set(rows)]
            pairs = [gaps for gaps in combinations(inside, 2) if gaps[0][0].stop < gaps[1][0].start]
            for gaps in [*zip(inside), *pairs]:
                sources = list(symbols_of(source, rows, [gap[0] for gap in gaps]))
                targets = list(symbols_of(target, columns, [gap[1] for gap in gaps]))
                if len(sources) > 5 or len(targets) > 7:
                    continue
                words = tuple(places[0] for symbol, places in sources if symbol > 2)
                place = {at: number for number, (_, places) in enumerate(targets) for at in places}
                own = [(words.index(i), place[j]) for i, j in links if i in words]
                tree = None
                if has_trees:
                    tree = [place.get(heads[roots_of(heads, places)[0]], OUTSIDE) for _, places in targets]
                    for roots in (roots_of(heads, span) for span in (columns, *(gap[1] for gap in gaps))):
                        tree.append(target[roots[0]] if len(roots) == 1 else FLOATING)
                sides = tuple(tuple(symbol for symbol, _ in side) for side in (sources, targets))
                rules.setdefault((row, words, sides), (*sides, own, tree))
    return list(rules.values())


def read(text, run, length):
    start, symbols = int(run) & (2**40 - 1), []
    gaps = {
        byte >> 5: (number, byte & 31)
        for number, byte in enumerate(int(run >> 40).to_bytes(2, "little"))
        if byte
    }
    for place in range(length):
        symbols.append(FIRST_GAP + gaps[place][0] if place in gaps else text[start])
        start += gaps[place][1] if place in gaps else 1
    return tuple(symbols)


def with_trees(text):
    return text._replace(nodes=nodes_of(sentences_from(HEADS), text.target.text.words))


@pytest.mark.parametrize("has_trees", [False, True])
def test_every_rule_with_gaps_is_extracted_once(has_trees):
    text, found = aligned_text(TEXT), []
    for each in extract_gapped(with_trees(text) if has_trees else text, MAX_SPAN):
        source = read(text.source.text.words, each["source_start"], each["source_length"])
        target = read(text.target.text.words, each["target_start"], each["target_length"])
        code, tree = int(each["tree"]), None
        if has_trees:
            tree = [*(code >> 3 * at & 7 for at in range(len(target))), code >> 21 & 7]
            tree += [code >> 24 + 3 * number & 7 for number in range(sum(symbol < 3 for symbol in source))]
        found.append((source, target, links_in(int(each["shape"])), tree))
    assert len(found) > 1000
    assert sorted(found) == sorted(expected_rules(has_trees))


def test_only_well_formed_phrases_are_kept():
    text = aligned_text(TEXT)
    every, kept = (
        extract_phrases(each, 5)[["source_start", "source_length", "target_start", "target_length"]].tolist()
        for each in (text, with_trees(text))
    )
    offsets, expected = text.target.text.offsets, []
    for box in every:
        row = np.searchsorted(offsets, box[2], "right") - 1
        if roots_of(HEADS[row], range(box[2] - offsets[row], box[2] - offsets[row] + box[3])):
            expected.append(box)
    assert kept == expected != every
    lenient = extract_phrases(with_trees(text)._replace(max_ill_formed_length=2), 5)
    assert len(lenient) == len({*expected, *(box for box in every if box[1] <= 2)})


def test_matching_finds_each_place_of_each_rule_that_was_seen_twice():
    text, words, longest = aligned_text(TEXT), [3, 4, 5, 3, 3, 5, 4, 4, 3], 8
    section = count_rules(extract_gapped(text, MAX_SPAN), RuleSettings(per_source=1000))
    rules = [each[:2] for each in expected_rules(False)]
    repeated = {source for source, target in set(rules) if rules.count((source, target)) > 1}
    expected = set()
    for start, end in combinations(range(len(words) + 1), 2):
        for is_gap in product((False, True), repeat=end - start) if end - start <= longest else ():
            own, symbols = [at for at, gap in enumerate(is_gap, start) if not gap], []
            for at, gap in enumerate(is_gap):
                if not (gap and at and is_gap[at - 1]):
                    symbols.append(
                        FIRST_GAP + sum(each < 3 for each in symbols) if gap else words[start + at]
                    )
            if (
                own
                and sum(map(str.isdigit, "".join("x1"[gap] for gap in is_gap).replace("x", " ").split())) <= 2
            ):
                gaps = [at for at in range(own[0] - 1, own[-1] + 2) if start <= at < end and at not in own]
                if tuple(symbols) in repeated:
                    expected.add((own[0], own[-1] + 1, sum(1 << at - own[0] + 1 for at in gaps)))
    slots = source_index(section.sources, len(section.rules), 1)
    sources = Table(slots, np.array([0, len(slots)]))
    table = RuleTable(sources, section.rules, np.array([0, len(section.rules)]), text.target.text.words)
    matches = match_phrases(table, np.array(words, np.int32), 7, longest)[0]
    assert matches[["start", "end", "gaps"]].tolist() == sorted(expected)
    assert section.rules["count"].min() == 2

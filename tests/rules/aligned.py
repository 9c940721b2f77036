"""Random sentence pairs with word links."""

import random

import numpy as np

from topicmt.align.lexicon import Lexicon, count_links, lexical_weights, words_of
from topicmt.align.links import LINK, Links
from topicmt.corpus.sentences import sentences_from
from topicmt.native.grouping import offsets_of
from topicmt.rules.extraction import AlignedText, Side


def random_pairs(count):
    chance = random.Random(0)
    for _ in range(count):
        source, target = ([chance.randrange(3, 8) for _ in range(chance.randrange(1, 9))] for _ in range(2))
        yield (
            source,
            target,
            sorted({(chance.randrange(len(source)), chance.randrange(len(target))) for _ in source[1:]}),
        )


PAIRS = list(random_pairs(200))


def aligned_text(pairs):
    source, target = (sentences_from([pair[side] for pair in pairs]) for side in range(2))
    links = Links(
        np.array([link for pair in pairs for link in pair[2]], LINK),
        offsets_of([len(pair[2]) for pair in pairs]),
    )
    counted = np.sort(count_links(source, target, links, np.zeros(len(pairs), np.uint16)), order="key")
    totals = (np.bincount(words, counted["count"]) for words in words_of(counted["key"]))
    weights = lexical_weights(source, target, links, Lexicon(counted["key"], counted["count"], *totals))
    clusters = np.arange(len(pairs), dtype=np.uint16) % 3
    return AlignedText(
        Side(source, weights[0], 0),
        Side(target, weights[1], 0),
        np.ones(len(target.words), bool),
        links,
        clusters,
    )

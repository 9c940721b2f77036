import random
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

import topicmt
from tests.search.sequences import Word, sequence_features, word_order
from topicmt.corpus.sentences import sentences_from
from topicmt.features.dependency import sequences_of
from topicmt.features.glue import FINISH, GLUE_RULES
from topicmt.features.interpolation import estimate_share
from topicmt.features.options import GLUE, WORDS
from topicmt.lm.model import score_words
from topicmt.rules.table import links_in
from topicmt.search.decoder import Decoder
from topicmt.search.space import Limits
from topicmt.search.zones import layout_of
from topicmt.translate.adapting import Adapter
from topicmt.translate.line import Line
from topicmt.translate.model import Model
from topicmt.translate.trees import heads_of

SENTENCES = ["лезво стар хлеб режет", "вал ЩЩ греет .", "нов", "суп ( 12 )", "ЩЩ ЮЮ ЩЩ"]


class Said(NamedTuple):
    """One derivation of a span."""

    words: tuple = ()  # Words, of which the unlinked have no positions yet
    sources: tuple = ()  # in the order of their translation
    rules: tuple = ()
    heads: tuple = ()
    label: int = 0
    mismatches: int = 0

    def roots(self):
        return [at for at, head in enumerate(self.heads) if head < 0]


def source_side(option, start, end):
    """A range for each symbol if the option can cover the span, with True for a gap."""
    first, last, gaps = (int(option[name]) for name in ("start", "end", "gaps"))
    if not start <= first < last <= end or (start < first, last < end) != (
        gaps & 1,
        gaps >> last - first + 1,
    ):
        return None
    symbols = []
    for at in range(start, end):
        is_gap = not first <= at < last or bool(gaps >> at - first + 1 & 1)
        if is_gap and symbols and symbols[-1][1]:
            symbols[-1] = range(symbols[-1][0].start, at + 1), True
        else:
            symbols.append((range(at, at + 1), is_gap))
    return symbols


def applied(options, row, source, fillers, has_trees):
    option = options.records[row]
    symbols = options.words[option["first_word"] :][: option["length"]].tolist()
    links, own = links_in(int(option["shape"])), [span[0] for span, is_gap in source if not is_gap]
    parts = []
    for at, symbol in enumerate(symbols):
        linked = [own[i] for i, j in links if j == at] or [None]
        word = Word(symbol, linked[0], linked[-1], False)
        label = 1 if option["rule"] < 0 else option["tree"] >> 21 & 7
        parts.append(fillers[symbol - 1] if symbol in (1, 2) else Said((word,), heads=(-1,), label=label))
    following = next(
        (part.words[0] for part in reversed(parts) if part.words and part.words[0].enters is not None), None
    )
    for at in reversed(range(len(parts))):
        if symbols[at] in (1, 2) and parts[at].words:
            following = parts[at].words[0]._replace(leaves=parts[at].words[0].enters)
        elif parts[at].words and parts[at].words[0].enters is None:
            word = parts[at].words[0]._replace(enters=following.enters, leaves=following.leaves)
            parts[at] = parts[at]._replace(words=(word,))
        elif parts[at].words:
            following = parts[at].words[0]
    places, place, gaps = [], 0, iter(range(2))
    for span, is_gap in source:
        number = next(gaps) if is_gap else None
        linked = [symbols.index(number + 1)] if is_gap else [j for i, j in links if own[i] == span[0]]
        place = min(linked, default=place)
        places.append((place, len(places), fillers[number].sources if is_gap else (span[0],)))
    starts, heads, label = np.cumsum([0, *(len(part.words) for part in parts)]).tolist(), [], 0
    for at, part in enumerate(parts if has_trees else ()):
        head = 7 if option["rule"] < 0 and option["rule"] != GLUE else int(option["tree"]) >> 3 * at & 7
        if head != 7 and (len(parts[head].roots()) != 1 or not part.words):
            return None
        outer = -1 if head == 7 else starts[head] + parts[head].roots()[0]
        heads += [outer if each < 0 else starts[at] + each for each in part.heads]
        label = part.label if head == 7 and part.words else label
    mismatches = sum(
        each.mismatches + (option["rule"] != GLUE and each.label != option["tree"] >> 24 + 3 * number & 7)
        for number, each in enumerate(fillers)
    )
    return Said(
        sum((part.words for part in parts), ()),
        sum((sources for _, _, sources in sorted(places)), ()),
        (*sum((each.rules for each in fillers), ()), row),
        tuple(heads),
        label if heads.count(-1) == 1 else 0,
        mismatches,
    )


def derivations(options, count, words, has_trees):
    glue = range(len(options.records) - GLUE_RULES, len(options.records) - 1, 1 if has_trees else FINISH // 2)

    def joined(rows, split, left, right):
        source = [(range(split), True)] * 2
        return [
            applied(options, row, source, pair, has_trees) for row in rows for pair in product(left, right)
        ]

    @cache
    def of_span(start, end):
        found = []
        for row in range(count):
            if source := source_side(options.records[row], start, end):
                gaps = [of_span(span.start, span.stop) for span, is_gap in source if is_gap]
                found += [applied(options, row, source, fillers, has_trees) for fillers in product(*gaps)]
        for split in range(start + 1, end):
            found += joined(glue[len(glue) // 2 :], split, of_span(start, split), of_span(split, end))
        return [each for each in found if each]

    prefixes = [[Said()]]
    for end in range(1, words + 1):
        found = [joined(glue[: len(glue) // 2], at, prefixes[at], of_span(at, end)) for at in range(end)]
        prefixes.append([each for some in found for each in some if each])
    return prefixes[-1]


def dependency_score(model, said):
    size, ids = len(model.baselines), [word.word for word in said.words]
    text = sentences_from([[word if word < size else 0 for word in ids]])
    families = sequences_of(text, np.array(said.heads), size)
    score = 0
    for family in np.split(families.words, families.offsets[1:-1]):
        is_root = family[0] % size == 2
        for own in ([family[0], word] for word in family[1:]) if is_root else [family]:
            scores = score_words(model.lm, sentences_from([own]))[1:-1]
            score += sum(
                each - model.baselines[word] for each, word in zip(scores, own[1:], strict=True) if word
            )
    return score


@pytest.mark.parametrize("text", SENTENCES)
@pytest.mark.parametrize(
    ("grammar", "mode", "options"),
    [("hierarchical", "none", 3), ("hierarchical", "mix", 2), ("dependency", "none", 1)],
)
def test_a_wide_beam_finds_the_best_distinct_translations(grammars, text, grammar, mode, options):
    model, has_trees = Model(grammars[grammar]), grammar == "dependency"
    names, limits = list(model.starting_weights(mode)), Limits(5000, 0, options, 7, True, 7)
    weights = np.array([random.Random(f"{text}{name}").uniform(-0.3, 1) for name in names])
    decoder, [sentence] = Decoder(weights, limits), Line(model, text, tokenized=True).sentences
    adapter = Adapter(model, mode, model.starting_weights(mode))
    topics, tried = adapter.topics(sentence), []
    scorers = adapter.scorers(sentence, topics)
    refiners = [each for each in scorers.refiners if each.func is not estimate_share]
    scorers = scorers._replace(refiners=[*refiners, lambda _, rows: tried.extend(rows)])
    scorers.joints.trigrams.share[0] = 0.3
    found, options = decoder.decode(scorers, sentence.input, 20)

    rows, best = [*tried, *range(-GLUE_RULES, 0)], {}
    few = options._replace(records=options.records[rows], features=options.features[rows])
    of_words = cache(lambda words: sequence_features(model, scorers, topics, words))
    for said in derivations(few, len(tried), len(sentence.words), has_trees):
        features = np.zeros(len(names))
        features[WORDS:] = few.features[list(said.rules), WORDS:].sum(axis=0)
        for name, value in of_words(said.words).items():
            features[names.index(name)] = value
        features[names.index("word_order")] = word_order(scorers.joints.order, np.array(said.sources))
        if has_trees:
            features[names.index("dependency_lm")] = dependency_score(scorers.grammar.dependencies, said)
            features[names.index("label_mismatch")] = said.mismatches
        words = tuple(word.word for word in said.words)
        best[words] = max(best.get(words, (-np.inf,)), (features @ weights, said.heads))

    places = found.places(options)
    translations = [
        tuple(each.tolist()) for each in np.split(options.words[places.words], places.offsets[1:-1])
    ]
    assert len(set(translations)) == len(translations)
    assert found.scores == pytest.approx(
        sorted((each[0] for each in best.values()), reverse=True)[:20], abs=1e-3
    )
    assert found.scores == pytest.approx([best[words][0] for words in translations], abs=1e-3)
    assert found.scores == pytest.approx(found.features @ weights, abs=1e-3)
    if has_trees and "ЩЩ" not in text:  # unknown words leave ties
        assert tuple(heads_of(options, found.options[: found.offsets[1]])) == best[translations[0]][1]


@pytest.mark.parametrize("has_brackets", [False, True])
def test_zones_and_walls_hold(grammars, has_brackets):
    model, words = Model(grammars["hierarchical"]), 7
    [sentence] = Line(model, " ".join(f"Щ{'Ю' * at}" for at in range(words)), tokenized=True).sentences
    given = sentence.input._replace(layout=layout_of(words, [(1, 5, has_brackets), (2, 4, False)], [6]))
    adapter = Adapter(model, "none", model.starting_weights("none"))
    decoder = Decoder(np.array([*model.starting_weights("none").values()]), Limits(5000, 0, 1, 7, True, 7))
    found, options = decoder.decode(adapter.scorers(sentence, adapter.topics(sentence)), given, 1000)
    orders = options.origins[found.places(options).words].reshape(-1, words).tolist()
    assert [0, 1, 3, 2, 4, 5, 6] in orders
    assert ([5, 4, 3, 2, 1, 0, 6] in orders) != has_brackets
    for order in orders:
        outer, inner = (sorted(map(order.index, range(*zone))) for zone in ((1, 5), (2, 4)))
        assert (order[-1], outer[-1] - outer[0], inner[-1] - inner[0]) == (6, 3, 1)
        assert not has_brackets or (order[outer[0]], order[outer[-1]]) == (1, 4)


@pytest.mark.parametrize("grammar", ["hierarchical", "dependency"])
def test_the_narrowest_beam_covers_every_word_of_a_long_line_once(grammars, grammar):
    words = random.Random(0).choices(" ".join(SENTENCES).split(), k=400)
    translator = topicmt.Translator.load(grammars[grammar], beam=1)
    [best] = next(translator.stream([" ".join(words)], tokenized=True, explain=True))
    assert sorted(word for each in best.phrases for word in each["source"].split()) == sorted(words)

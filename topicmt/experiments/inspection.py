"""What a model's clusters are, and how they change its translations."""

from typing import Any

import numpy as np

from topicmt.align.lexicon import EMPTY_WORD, words_of
from topicmt.corpus.sentences import UNKNOWN
from topicmt.errors import InputError
from topicmt.native.grouping import ranges
from topicmt.rules.table import every_source
from topicmt.store.arrays import load_array
from topicmt.store.locations import Location
from topicmt.store.manifest import read_json
from topicmt.text.normalising import normalise
from topicmt.translate.model import POOLED, Model, cluster_folder

_TRANSLATIONS_SHOWN = 3
_FEWEST_LINKS = 10  # for a cluster's favourite translation to count as one


def with_clusters(model: Model | Location) -> Model:
    opened = model if isinstance(model, Model) else Model(model)
    if opened.imported:
        raise InputError(f"{opened.folder} was imported, so it has no clusters.")
    return opened


def _translations(model: Model, word_id: int, cluster: int) -> list[dict[str, Any]]:
    keys, counts = model.link_counts(cluster)
    sources, targets = words_of(keys)
    rows = np.flatnonzero((sources == word_id) & (targets != EMPTY_WORD))
    total = counts[sources == word_id].sum()
    return [
        {
            "word": model.target_vocabulary.word(targets[row]),
            "probability": float(counts[row] / total),
            "count": int(counts[row]),
        }
        for row in rows[np.argsort(-counts[rows], kind="stable")[:_TRANSLATIONS_SHOWN]]
    ]


def describe_topics(model: Model | Location, word: str | None = None) -> list[dict[str, Any]]:
    """Each cluster's size, top terms and pairs by domain. With a `word`, also its translations."""
    opened = with_clusters(model)
    clusters = [
        {"cluster": number} | read_json(cluster_folder(opened.folder, number) / "cluster.json")
        for number in range(len(opened.clusters))
    ]
    if word is not None:
        id_of, form = opened.source_vocabulary.id_of, normalise(word)
        word_id = id_of(form) or id_of(form.lower())
        if word_id == UNKNOWN:
            raise InputError(
                f"{word!r} is not a source word of this model. Give one token of `topicmt tokenize`."
            )
        for cluster in clusters:
            cluster["translations"] = _translations(opened, word_id, cluster["cluster"])
    return clusters


def main_domain(cluster: dict[str, Any]) -> str:
    return next((f"{name} {pairs / cluster['pairs']:.0%}" for name, pairs in cluster["domains"].items()), "")


def domain_match(clusters: list[dict[str, Any]]) -> float | None:
    """The share of all pairs that have their cluster's commonest domain."""
    matching = sum(max(each["domains"].values(), default=0) for each in clusters)
    return matching / sum(each["pairs"] for each in clusters) if matching else None


def _favourites(model: Model, cluster: int) -> list[tuple[int, int, int]]:
    """Each source word's commonest translation, with its count, where it has more than half the links."""
    keys, counts = model.link_counts(cluster)
    sources, targets = words_of(keys)
    is_majority = 2 * counts > np.bincount(sources, counts)[sources]
    clear = is_majority & (counts >= _FEWEST_LINKS) & (targets != EMPTY_WORD)
    return list(zip(sources[clear].tolist(), targets[clear].tolist(), counts[clear].tolist(), strict=True))


def changing_terms(model: Model, count: int) -> dict[str, dict[str, list[int]]]:
    """Source words whose usual translation differs most by topic: each translation, with its clusters."""
    found: dict[str, dict[str, list[tuple[str, int, int]]]] = {}
    for cluster in range(len(model.clusters)):
        for source, target, links in _favourites(model, cluster):
            word, translation = model.source_vocabulary.word(source), model.target_vocabulary.word(target)
            if word.isalpha() and translation.isalpha():  # forms of one word share their start
                found.setdefault(word, {}).setdefault(translation.lower()[:3], []).append(
                    (translation, cluster, links)
                )

    def runner_up(word: str) -> int:
        return sorted([0, *(sum(links for *_, links in uses) for uses in found[word].values())])[-2]

    words = sorted(filter(runner_up, found), key=runner_up, reverse=True)[:count]
    return {
        word: {uses[0][0]: [cluster for _, cluster, _ in uses] for uses in found[word].values()}
        for word in words
    }


def perplexity_by_length(model: Model) -> list[tuple[int, int, float]]:
    """Ito et al.'s Table 3: for each source length, the phrases and their mean translation perplexity."""
    table, longest = model.scorers.table, model.manifest["search"]["max_source_length"]
    lengths = load_array(model.folder / POOLED / "rules", "source_places")["length"]
    phrases, sums = np.zeros((2, longest + 1))
    for matches in every_source(table):
        own, lengths = lengths[: len(matches)], lengths[len(matches) :]
        owner = np.repeat(np.arange(len(matches)), matches["rules"])
        counts = table.rules["count"][ranges(matches["first_rule"], matches["rules"])]
        probabilities = counts / np.bincount(owner, counts)[owner]
        entropies = np.bincount(owner, -probabilities * np.log(probabilities), len(matches))
        phrases += np.bincount(own, matches["rules"] > 0, longest + 1)
        sums += np.bincount(own, np.exp(entropies) * (matches["rules"] > 0), longest + 1)
    return [(length, int(count), sums[length] / count) for length, count in enumerate(phrases) if count]

"""One self-contained HTML page about a model. It is built as elements, so the corpus's text stays text."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from topicmt.experiments.inspection import (
    changing_terms,
    describe_topics,
    domain_match,
    main_domain,
    with_clusters,
)
from topicmt.store.arrays import load_array
from topicmt.store.attempts import check_output_file, output_file
from topicmt.store.locations import Location, local
from topicmt.store.manifest import RUN_RECORD, read_json
from topicmt.translate.model import POOLED, Model

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccd3dc }
table { border-collapse: collapse }
td, th { padding: .15rem 1.2rem .15rem 0; text-align: left; vertical-align: top }
td:first-child { white-space: nowrap }
ul { list-style: none; margin: 0; padding: 0 }
li { position: relative; padding-left: .9rem; border-left: 1px solid #8a96a8 }
li:last-child { border-image: linear-gradient(#8a96a8 .8em, transparent 0) 1 }
li::before { content: ""; position: absolute; left: 0; top: .8em; width: .7rem }
li::before { border-top: 1px solid #8a96a8 }
small { color: #5a6678 }
figure { display: inline-block; margin: 0 1rem 1rem 0 }
svg text { font-size: 12px }
meter { width: 14rem }
"""
_COLOURS = ("#1f62b0", "#c2571a", "#3d8a45")
_WIDTH, _HEIGHT, _MARGIN = 420, 200, 46
_TERMS_SHOWN, _CHANGING_TERMS = 8, 25


def _tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    element = Element(name, {key.replace("_", "-"): str(value) for key, value in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def _table(header: Sequence[str], rows: Iterable[Sequence[Element | str]]) -> Element:
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("table", _tag("tr", *(_tag("th", name) for name in header)), *body)


def _tree(model: Model, clusters: list[dict[str, Any]]) -> Element:
    """Splits are undone from the last, so each joins two finished branches."""
    sizes, branches = [each["pairs"] for each in clusters], []
    for each in clusters:
        details = f" {each['documents']:,} documents, {each['pairs']:,} pairs. {main_domain(each)}"
        terms = _tag("span", " ".join(each["top_terms"][:_TERMS_SHOWN]), lang=model.source)
        branches.append(_tag("li", _tag("b", f"{each['cluster']} "), terms, _tag("small", details)))
    for parent in load_array(model.folder / POOLED / "topics", "parents").tolist()[::-1]:
        sizes[parent] += sizes.pop()
        branches[parent] = _tag(
            "li", _tag("small", f"{sizes[parent]:,} pairs"), _tag("ul", branches[parent], branches.pop())
        )
    return _tag("ul", *branches)


def _curves(caption: str, curves: dict[str, list[float]], first: int) -> Element:
    values = [value for curve in curves.values() for value in curve]
    low, high, steps = min(values), max(values), max(map(len, curves.values()))

    def x(step: int) -> int:
        return _MARGIN + step * (_WIDTH - 2 * _MARGIN) // max(steps - 1, 1)

    def y(value: float) -> int:
        return round(_HEIGHT - 30 - (value - low) / (high - low or 1) * (_HEIGHT - 45))

    parts = [_tag("text", f"{value:.4g}", x=0, y=y(value) + 4) for value in (low, high)]
    parts += [_tag("text", str(step + first), x=x(step) - 3, y=_HEIGHT - 8) for step in range(steps)]
    for (name, curve), colour in zip(curves.items(), _COLOURS, strict=False):
        points = " ".join(f"{x(step)},{y(value)}" for step, value in enumerate(curve))
        parts.append(_tag("polyline", points=points, fill="none", stroke=colour, stroke_width=2))
        parts.append(_tag("text", name, x=x(len(curve) - 1) + 5, y=y(curve[-1]) + 4, fill=colour))
    return _tag(
        "figure",
        _tag("svg", *parts, width=_WIDTH, height=_HEIGHT, role="img", aria_label=caption),
        _tag("figcaption", caption),
    )


def _training(record: dict[str, Any]) -> list[Element]:
    linked = [100 * share for share in record["linked_by_iteration"]]
    figures = [
        _curves("Links that both directions agree on, per 100 target words, by EM iteration", {"": linked}, 1)
    ]
    note = _tag("p", "The HMM's iterations, which follow Model 1's, count agreement more strictly.")
    if "dev_token_bleu" in record:
        figures.append(_curves("Dev BLEU on tokens, by tuning round", record["dev_token_bleu"], 0))
    seconds = record["seconds"]
    times = (
        (name, f"{each:,.1f}", _tag("meter", value=each, max=seconds["total"]))
        for name, each in seconds.items()
    )
    table = _table(("Stage", "Seconds", ""), times)
    return [_tag("h2", "Training curves"), *figures, note, _tag("h2", "Stage times"), table]


def _body(model: Model) -> list[Element]:
    sizes, clusters, left_out = model.manifest["sizes"], describe_topics(model), model.manifest["left_out"]
    match = domain_match(clusters)
    terms = [
        (
            _tag("span", word, lang=model.source),
            "; ".join(f"{each} ({', '.join(map(str, where))})" for each, where in uses.items()),
        )
        for word, uses in changing_terms(model, _CHANGING_TERMS).items()
    ]
    record = model.folder / RUN_RECORD
    return [
        _tag(
            "p",
            f"{sizes['pairs']:,} pairs, {sizes['documents']:,} documents, "
            f"{sizes['rules']:,} rules and {sizes['ngrams']:,} n-grams.",
        ),
        _tag("h2", "Clusters"),
        _tag(
            "p", "" if match is None else f"{match:.0%} of the pairs have their cluster's commonest domain."
        ),
        _tree(model, clusters),
        _tag("h2", "Terms that change with the topic"),
        _table(("Word", "Usual translation (in clusters)"), terms) if terms else _tag("p", "None."),
        *(_training(read_json(record)) if record.exists() else []),
        _tag("h2", "Pairs left out"),
        _table(("Reason", "Pairs"), ((reason, f"{count:,}") for reason, count in left_out.items()))
        if left_out
        else _tag("p", "None."),
        _tag("p", "The model's rejects.parquet lists each with its file and line." if left_out else ""),
    ]


def write_report(model: Location, *, out: Location) -> Path:
    """Write an HTML page on a model's clusters to `out`, and return that path."""
    opened, out = with_clusters(model), local(out)
    check_output_file(out, [opened.folder / name for name in ("manifest.json", *opened.manifest["files"])])
    title = f"topicmt model {opened.folder.resolve().name}: {opened.source} to {opened.target}"
    viewport = _tag("meta", name="viewport", content="width=device-width")
    head = _tag("head", _tag("meta", charset="utf-8"), viewport, _tag("title", title), _tag("style", _STYLE))
    page = _tag("html", head, _tag("body", _tag("h1", title), *_body(opened)), lang="en")
    with output_file(out) as file:
        file.write(f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n".encode())
    return out

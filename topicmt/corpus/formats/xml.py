"""Parsing XML, whole or an element at a time. Nothing is fetched and no entity is expanded."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from topicmt.corpus.lines import declared_encoding, decode_blocks, opened
from topicmt.errors import InputError

Element = Any
XML_LANG, XML_SPACE = (f"{{http://www.w3.org/XML/1998/namespace}}{name}" for name in ("lang", "space"))
# A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_DECLARED = re.compile(rb"""\A\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-?(?:16|32)))([-\w]+)""")


def name_of(element: Element) -> str:
    """Without the namespace, which differs between versions. Comments have no name."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def language_tag(element: Element) -> str:
    return element.get(XML_LANG) or element.get("lang") or ""


def inherited(element: Element, attribute: str) -> str | None:
    while element is not None and element.get(attribute) is None:
        element = element.getparent()
    return None if element is None else element.get(attribute)


def _blocks(path: Path, encoding: str | None) -> Iterator[bytes]:
    """In UTF-8. Python decodes them, so that encodings and their errors are those of any other file."""
    with opened(path) as file:
        encoding = encoding or declared_encoding(_DECLARED, file.peek(1 << 12), path)
        for number, block in enumerate(decode_blocks(file, path, encoding)):
            # Pasting leaves space before the declaration, which XML forbids. Lines keep their numbers.
            yield (block if number else re.sub(r"\A(\s+)(<\?xml[^>]*>)", r"\2\1", block)).encode()


def _parse(path: Path, encoding: str | None, roots: Sequence[str], names: Sequence[str]) -> Iterator[Element]:
    """Each named element as it ends, and then the root."""
    parser = etree.XMLPullParser(
        ("end",) if names else (),
        tag=[f"{{*}}{name}" for name in names] or None,
        base_url=str(path).encode(errors="replace").decode(),
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        strip_cdata=False,
        huge_tree=True,  # XLIFF may embed the original file as one text
    )
    try:
        for block in _blocks(path, encoding):
            parser.feed(block)
            # lxml passes over an undeclared entity, and would start a new document at the next block.
            for fatal in parser.feed_error_log.filter_from_fatals():
                raise etree.XMLSyntaxError(fatal.message, fatal.type, fatal.line, fatal.column)
            yield from (element for _, element in parser.read_events())
        root = parser.close()
    except etree.XMLSyntaxError as error:
        cause = re.sub(r"\s*(, line \d+, column \d+)?$", "", error.msg)
        raise InputError(
            f"{path}, line {error.lineno or 1}: not well-formed XML ({cause}). Mend the line; if the file "
            "is truncated, copy it again."
        ) from error
    if name_of(root) not in roots:
        raise InputError(f"{path} holds <{name_of(root)}>, not <{roots[0]}>. Give it its format's suffix.")
    yield from (element for _, element in parser.read_events())
    yield root


def parse_whole(path: Path, encoding: str | None, root: str) -> Element:
    return next(_parse(path, encoding, [root], ()))


def stream_elements(
    path: Path, encoding: str | None, roots: Sequence[str], names: Sequence[str]
) -> Iterator[Element]:
    """Each named element, whole and under its ancestors. All that came before it is then freed."""
    for element in _parse(path, encoding, roots, names):
        if element.getparent() is None:
            return
        yield element
        while (parent := element.getparent()) is not None:
            while element.getprevious() is not None:
                del parent[0]
            element = parent

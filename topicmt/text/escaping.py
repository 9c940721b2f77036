"""The characters that Moses reserves, and the entities that its scripts write for them."""

import re

_ENTITIES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
_ESCAPES = str.maketrans(_ENTITIES)
_CHARACTERS = {entity: character for character, entity in _ENTITIES.items()} | {"@-@": "-"}
_ENTITY = re.compile("|".join(_CHARACTERS))


def escape(token: str) -> str:
    return token.translate(_ESCAPES)


def unescape(token: str) -> str:
    return _ENTITY.sub(lambda entity: _CHARACTERS[entity[0]], token)

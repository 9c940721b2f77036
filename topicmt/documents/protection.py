"""Which of an XLIFF unit's content must not be translated."""

from collections.abc import Iterable

from topicmt.corpus.formats.inline import Mark, Piece
from topicmt.corpus.formats.xml import name_of
from topicmt.documents.tags import Item, span_of


class Protection:
    """Follows one unit's segments in order, because an `<sm>` may end in a later one."""

    def __init__(self) -> None:
        self._annotations: dict[object, bool] = {}  # open ones, outermost first: whether each protects

    def _follow(self, piece: Piece, default: bool) -> bool:
        """Whether a piece is protected. An annotation's own marks count as inside it."""
        if (
            isinstance(piece, Mark)
            and name_of(piece.element) in ("mrk", "sm", "em")
            and (span := span_of(piece))
        ):
            translate = "no" if piece.element.get("mtype") == "protected" else piece.element.get("translate")
            if span[1] and translate:
                self._annotations[span[0]] = translate == "no"
            elif not span[1] and span[0] in self._annotations:
                return self._annotations.pop(span[0])
        return next(reversed(self._annotations.values()), default)

    def items(self, pieces: Iterable[Piece], translatable: bool) -> list[Item]:
        """The pieces, with each protected stretch that can move as a whole in a list."""
        items: list[Item] = []
        starts: list[tuple[int, bool]] = []
        for piece in filter(None, pieces):
            protected = self._follow(piece, not translatable)
            if isinstance(piece, Mark) and piece.kind == "open":
                starts.append((len(items), protected))
                items.append(piece)
                continue
            run: list[Piece] = [piece]
            if isinstance(piece, Mark) and piece.kind == "close":
                at, started_protected = starts.pop()
                inside = items[at + 1 : at + 3]
                protected &= started_protected and all(isinstance(each, list) for each in inside)
                if protected:
                    run = [Mark("open", piece.element), *(inside[0] if inside else ()), piece]  # type: ignore[list-item]
                    del items[at:]
            if not protected:
                items.append(piece)
            elif items and isinstance(items[-1], list):
                items[-1] += run
            else:
                items.append(run)
        return items

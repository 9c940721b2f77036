"""A file's languages against the model's."""

from topicmt.corpus.formats.rows import Reading, same_language
from topicmt.errors import InputError
from topicmt.text.languages import UNDETERMINED, language_of


def check_languages(source: str, target: str, reading: Reading, place: object) -> None:
    """A language that either leaves unnamed fits any."""
    for role, tag, own in (("source", source, reading.source), ("target", target, reading.target)):
        if tag and UNDETERMINED not in (tag, own) and not same_language(tag, own):
            raise InputError(
                f"{place}: the {role} language is {tag}, but the model translates {reading.source} to "
                f"{reading.target}. Use another model, or correct the file."
            )


def xml_tag(language: str) -> str:
    """`ja` for `Japanese`, and `zh-CN` for `zh_CN`."""
    primary, *rest = language.partition("@")[0].replace("_", "-").split("-")
    return "-".join([language_of(primary) or primary, *rest])

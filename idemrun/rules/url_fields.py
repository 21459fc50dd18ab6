"""What a rules file may say about `url`, the rule that `guard --url` puts in force."""

from collections.abc import Iterable

from idemrun.options import document, relations, table
from idemrun.options.values import BadOption, Option, Values, not_blank
from idemrun.system.yamltext import Fields, Malformed


def _header_name(text: str) -> tuple[str]:
    if any(char in ":," or char.isspace() for char in not_blank(text).strip()):
        raise ValueError("expected a header's name alone, such as X-Stamp; for several, use a list")
    return (text.strip(),)


IGNORE_HEADERS = Option(
    "ignore-headers", "GLOB", "These headers do not count in a key.", _header_name, many=True
)
_OPTIONS: tuple[Option[object], ...] = (
    *(table.NO_EFFECT_IF, table.EXISTS_IF, table.NEED_ID, table.ID_JSON, table.ID_REGEX),
    IGNORE_HEADERS,
)


def proofread(fields: Fields) -> None:
    """Refuse whatever is wrong in the fields of a rule `url`."""
    names = [option.name for option in _OPTIONS]
    for name, node in fields.items():
        if name not in ("name", *names):
            raise Malformed(node.line, f"the rule url takes no {name}, only {', '.join(names)}")
    try:
        relations.enforce(document.values(fields, _OPTIONS), relations.ACTION)
    except BadOption as error:
        raise Malformed(fields[error.option.name].line, error.without_dashes()) from None


def as_words(fields: Fields) -> list[tuple[str, str]]:
    """Each option's name and text, in a form that can be written into a shim."""
    given = document.values(fields, _OPTIONS)
    return [
        (option.name, text)
        for option in _OPTIONS
        if option in given
        for text in document.texts(fields[option.name], option.name)
    ]


def from_words(words: Iterable[tuple[str, str]]) -> Values:
    values, options = Values(), {option.name: option for option in _OPTIONS}
    for name, text in words:
        values.put(options[name], text)
    return values

"""Recognizing JSON such as `{"data": []}`, with which an API says that it has found nothing.

To --any-output that is output, so it would mean "there", and every action would count as done. It
cannot be taken for "absent" either, since a record of the effect may look just the same.
"""

import json
from collections.abc import Iterator


def may_be_empty(printed: bytes, lacks_id: bool) -> bool:
    """Whether `printed` is a JSON object that could mean "nothing found".

    That is one whose values are all empty, zero or false. Some APIs add text of their own to an
    empty list. So if the user has said where the id is, and the object `lacks_id`, it is enough
    that it has lists and they are all empty.
    """
    try:
        reply = json.loads(printed)
        values = list(_values(reply))
    except (ValueError, RecursionError):
        return False
    if not isinstance(reply, dict):
        return False
    lists = [value for value in values if isinstance(value, list)]
    return not any(values) or (lacks_id and bool(lists) and not any(lists))


def _values(value: object) -> Iterator[object]:
    """The values of an object, and of the objects within it. A list counts as one value."""
    if isinstance(value, dict):
        for inner in value.values():
            yield from _values(inner)
    else:
        yield value

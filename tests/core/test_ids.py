"""An id is what a terminal would show, without the escapes that steer it."""

import pytest

from idemrun.core import ids

URL = "https://pypi.example/project/tea/1.4/"


@pytest.mark.parametrize(
    ("output", "wanted"),
    [
        (f"\x1b[?25l100%\n\x1b[32mView at:\x1b[0m\n{URL}\n\x1b[?25h", URL),
        ("\x1b[1;38:5:2m42\x1b(B\x1b[m\n", "42"),
        ("50%\r\x1b[2Kid-7\x1b[K\r\n", "id-7"),
        (f"\x1b]8;;{URL}\x1b\\#12\x1b]8;;\x1b\\\n", "#12"),
        ("id-7\n\x1b]0;a title\x07\x1b7\x1b8", "id-7"),
        ("\x1b[?25h", None),
        ("[31m] café", "[31m] café"),
        ("\x1b[0m.\n" * 100_000 + "\x1b[1mid-7", "id-7"),
    ],
    ids=range(8),
)
def test_the_last_line(output, wanted):
    assert ids.last_line(output.encode()) == wanted


@pytest.mark.parametrize(
    ("pattern", "output", "wanted"),
    [
        (r"^id: (\S+)$", "\x1b[1mid:\x1b[0m \x1b[32m7\x1b[0m\n", "7"),
        (r"\d+", "\x1b[32mnumber 7", "7"),
        (r"\d+", "\x1b[?25hno number", None),
        (r"\S+", "\x1b[?25h", None),
        (r"\x1b\[32m(\S+)", "made \x1b[32m7\x1b[0m", "7"),
    ],
)
def test_a_pattern(pattern, output, wanted):
    assert ids.by_regex(pattern)(output.encode()) == wanted


def test_json():
    assert ids.by_json("id")(b'\x1b[1;39m{\x1b[34;1m"id"\x1b[0m: \x1b[0;39m7\x1b[0m}') == "7"
    assert ids.by_json("id")(rb'{"id": "\u001b[1m7"}') == "7"

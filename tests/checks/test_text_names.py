"""A text that is only a part of a longer name, and --exact."""

import json

import pytest

from idemrun.checks.text import compare, compare_literally

IN_AN_ADDRESS = [
    ("ann@example.org", "mary.ann@example.org"),
    ("ann@example.org", "jo-ann@example.org"),
    ("ann@example.org", "list+ann@example.org"),
    ("brien@example.org", "o'brien@example.org"),
    ("ann@localhost", "mary.ann@localhost"),
    ("ann@example.org: sent", "mary.ann@example.org: sent"),
    ("zoë@example.org", "léa.zoë@example.org"),
]
CONTINUED = [
    ("v1.4", "v1.4-rc1"),
    ("v1.4-rc", "v1.4-rc.2"),
    ("v2", "v2-beta"),
    ("1.4.0", "1.4.0.dev3"),
    ("1.4.0", "1.4.0+build.7"),
    ("1.4", "1.4~rc1"),
    ("1.4", "1.4-alpine"),
    ("app-1.4", "app-1.4-rc1.tar.gz"),
    ("INV-12", "INV-12-2"),
    ("my-post", "my-post-2"),
    ("C", "C++"),
    ("C", "C#"),
    ("Released v1.4", "v1.4-rc1"),
    ("ann@example.org", "ann@example.org.eml"),
    ("ann@example.org", "2026-12-26-ann@example.org.pdf"),
    ("ann@example", "ann@example.org"),
    ("Sent to ann@example.co", "ann@example.co.uk"),
    ("ann", "ann@example.org"),
    ("example.org", "ann@example.org"),
    ("worker1", "app@worker1.service"),
    ("logo", "logo@2x.png"),
]
INSIDE = [
    ("invoice-12", "invoice-12.pdf"),
    ("PROJ-12", "PROJ-12-fix-login"),
    ("PROJ-12", "PROJ-12-2fa"),
    ("12", "INV-12"),
    ("app-1.4", "app-1.4.tar.gz"),
    ("app-1.4", "app-1.4-py3-none-any.whl"),
    ("left-pad", "left-pad@1.3.0"),
    ("@ada", "@ada@social.example"),
    ("example.org", "www.example.org"),
]
ALONE = [
    ("ann@example.org", "to=ann@example.org, 'x'"),
    ("ann@example.org", "'Ann@Example.org'"),
    ("ann@example.org", "Write to ann@example.org. Thanks"),
    ("ann@example.org", "mary.ann@example.org,ann@example.org"),
    ("ann@example.org", json.dumps("mary.\nann@example.org")),
    ("v1.4", "refs/tags/v1.4^{}"),
    ("v1.4", "v1.4-rc1 v1.4"),
    ("v1.4", "v1.4 - 2 fixes"),
    ("v1.4", "v1.4—2 fixes"),
    ("INV-12", "INV-12.pdf INV-12"),
    ("C++", "C++, C#"),
    ("INV-12-2 replaces INV-12", "INV-12-2 replaces INV-12."),
]
SETTINGS = [
    "{}".format,
    "before\n{}\nafter".format,
    "<li>{}</li>".format,
    '<a title="{}">x</a>'.format,
    lambda name: json.dumps([{"name": name}]),
]


@pytest.mark.parametrize(("text", "name"), IN_AN_ADDRESS)
def test_a_longer_local_part_is_another_address(text, name):
    for setting in SETTINGS:
        assert compare(text, setting(name))[:3] == (0, None, None)
    assert compare_literally(text, [name]).count == 0


@pytest.mark.parametrize(("text", "name"), CONTINUED)
def test_a_copy_that_goes_on_is_near(text, name):
    given = text.rpartition(" ")[0] + " " + name
    for setting in SETTINGS:
        assert compare(text, setting(given))[:2] == (0, name)
    assert compare_literally(text, [given]).count == 0


@pytest.mark.parametrize(("text", "name"), INSIDE)
def test_a_copy_inside_a_joined_name_is_there_and_the_name_is_shown(text, name):
    for setting in SETTINGS:
        assert compare(text, setting(name))[:3] == (1, None, name)
    assert compare_literally(text, [name])[:3] == (1, None, name.lower())


@pytest.mark.parametrize(("text", "readback"), ALONE)
def test_a_copy_that_stands_alone_needs_no_warning(text, readback):
    found = compare(text, readback)
    assert found.count and found.inside is None


@pytest.mark.parametrize(
    ("text", "readback"),
    [
        ("v1.4", "<b>v1.4</b>-rc1"),
        ("v1.4", r"v1.4\-rc1"),
        ("v1.4", "v1.4&#45;rc1"),
        ("ann@example.org", "mary.<mark>ann@example.org</mark>"),
        ("ann@example.org", r"mary\.ann@example.org"),
        ("ann@example.org", '<a href="mailto:jo.ann@example.org">jo.ann@example.org</a>'),
    ],
)
def test_markup_does_not_part_a_name(text, readback):
    assert compare(text, readback).count == 0


def test_names_are_judged_throughout_a_long_read_back():
    others = "v1.4-rc1 mary.ann@example.org\n" * 20_000
    assert compare("ann@example.org", others)[:2] == (0, None)
    assert compare("ann@example.org", f"{others}ann@example.org.eml").near == "ann@example.org.eml"
    assert compare("v1.4", f"{others}v1.4\n{others}")[:3] == (1, None, None)


@pytest.mark.parametrize(
    ("text", "readback", "count"),
    [
        ("v1.4", "v1.3\r\n  V1.4 \r\nv1.4", 2),
        ("v1.4", "7\tv1.4\topen\nv1.4\t\n", 2),
        ("v1.4", json.dumps([{"tag": "v1.4"}, {"tag": "v1.4"}], indent=2), 2),
        ("v1.4", '{"tag": "v1.3"}\nnot JSON\n{"versions": {"v1.4": "v1.4"}}', 1),
        ("v1.4", '["v1.3"]["v1.4"]', 1),
        ("v1.4", '"v1.3"\n"v1.4"\n', 1),
        ("v1.4", "[INFO] starting\n" * 50 + '{"tag": "v1.4"}', 1),
        ("Tea & **cake**", "<p>Tea &amp; <b>cake</b></p>\n", 1),
        ("café\nat ten", json.dumps({"body": "Café\r\nat ten"}), 1),
        ("one\n\ntwo", "zero\nOne\n\ntwo\nthree\none\ntwo", 2),
        ("1. one\n2. two", "1. one\n2. two\n", 1),
        ("one\n```sh\nmake\n```\n[a](b\nc)", "x\none\n```sh\nmake\n```\n[a](b\nc)\ny", 1),
        ("one\n\n\n" + "two\n" * 9, "one\n" + "two\n" * 9, 1),
        ('<a\nhref="b">one</a>', 'x\n<a\nhref="b">one</a>\n', 1),
        ("a\tb", "a\tb\n", 1),
        ("~~old~~ new", "<del>old</del> new\n", 1),
        ("v1.4", "~~v1.4~~\nv1.4", 1),
        ("v1.4", "v1.4-rc1\nrefs/tags/v1.4\nv1.4 is out\nv1.4.\nv1.4,x\nv14", 0),
        ("v1.4", '"v1.4" is out\n"v1.4", he said', 0),
        ("v1.4", json.dumps({"body": "tag\nv1.4\tx"}), 0),
        ("one\ntwo", "zero one\ntwo\none\ntwo three", 0),
        ("hello, world", "hello world", 0),
    ],
)
def test_exact_wants_a_whole_line_cell_or_string(text, readback, count):
    assert compare(text, readback, exact=True)[:3] == (count, None, None)


@pytest.mark.parametrize(
    ("text", "readback"),
    [
        ("default", '[{"name": "bug", "default": true}]'),
        ("v1.4", '{"versions": {"v1.4": {}}}'),
        ("Deploy approved", "~~Deploy approved~~"),
        ("Deploy approved", "7\t~Deploy approved~"),
        ("Deploy approved", '{"body": "<p>Deploy <del>approved</del></p>"}'),
        ("one\ntwo", "<s>one</s>\ntwo"),
    ],
)
def test_exact_cannot_tell_from_a_key_or_from_what_is_struck_through(text, readback):
    found = compare(text, readback, exact=True)
    assert found.count == 0 and found.near


def test_exact_in_a_stream_wants_a_literal_line_or_cell():
    stream = "v1.4\nv1.4-rc1\nx v1.4\n7\tv1.4\topen\n v1.4\r\nv1.4"
    assert compare_literally("v1.4", iter(stream), exact=True).count == 4

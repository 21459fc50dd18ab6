"""The POST that a line of `gh api` would send."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from idemrun.http import posts
from idemrun.http.posts import Post, Shape
from idemrun.rules import command_line
from idemrun.rules.command_line import Declared, ParsedCall
from idemrun.system import yamltext
from idemrun.system.rereading import RereadableInputs

_VALUED = "-X --method,-F --field,-f --raw-field,-H --header,-p --preview,-q --jq,-t --template"
_VALUED += ",--input,--hostname,--cache"
_FLAGS = "-i --include,-h --help,--paginate,--silent,--slurp,--verbose"
_SPELLINGS = {
    spelling: Declared(entry.split()[-1], entries is _VALUED)
    for entries in (_VALUED, _FLAGS)
    for entry in entries.split(",")
    for spelling in entry.split()
}
_FORM = ("--include", "--jq", "--template", "--slurp", "--verbose")
_PLACEHOLDER = re.compile(r"\{(owner|repo|branch)\}|:(owner|repo|branch)\b")
_REPOSITORY = 'gh repo view ${GH_REPO:+"$GH_REPO"} --json url --jq .url'

Ask = Callable[[str], str]  # the output of a line of shell


def parse(arguments: Sequence[str]) -> ParsedCall | None:
    return command_line.parse(arguments, ["api"], _SPELLINGS)


def given(call: ParsedCall) -> dict[str, str]:
    return {option.name: option.value for option in call.options}


def read(call: ParsedCall, globs: Sequence[str], inputs: RereadableInputs, ask: Ask) -> Post | None:
    last = given(call)
    fields = [option for option in call.options if option.name in ("--field", "--raw-field")]
    method = last.get("--method", "POST" if fields or "--input" in last else "GET")
    if method.upper() != "POST" or not call.operands or last.get("--help"):
        return None
    url = _url(_fill_placeholders(call.operands[0], ask), last.get("--hostname") or _default_host())
    if not posts.matches(url, globs):
        return None
    named: list[tuple[str, object]] = []
    for option in fields:
        name, _, text = option.value.partition("=")
        named.append((name, _typed(text, inputs, ask) if option.name == "--field" else text))
    named.sort(key=lambda field: field[0].partition("[")[0])  # the order within an array counts
    headers = [posts.header(o.value) for o in call.options if o.name == "--header"]
    form = tuple(f"{name} {last[name]}" for name in _FORM if last.get(name))
    shape = Shape(os.devnull if last.get("--silent") and not form else "-", form)
    if "--input" in last:  # the fields then go into the URL
        body = inputs.chunks(last["--input"], "--input")
        return Post(url, headers, body, shape, [json.dumps(named)])
    sent: object = named
    if call.operands[0] == "graphql":
        own = {name: value for name, value in named if name in ("query", "operationName")}
        sent = {**own, "variables": [field for field in named if field[0] not in own]}
    elif len(dict(named)) == len(named):
        sent = dict(named)
    return Post(url, headers, [json.dumps(sent).encode()], shape)


def _typed(text: str, inputs: RereadableInputs, ask: Ask) -> object:
    """The value of a --field as gh converts it: a file's text, a number, true, false or null."""
    if text.startswith("@"):
        return inputs.text(text[1:], "--field")
    if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        return int(text)
    return json.loads(text) if text in ("true", "false", "null") else _fill_placeholders(text, ask)


def _fill_placeholders(text: str, ask: Ask) -> str:
    def meant(found: re.Match[str]) -> str:
        if (name := found[1] or found[2]) == "branch":
            return ask("git symbolic-ref --short HEAD")
        return ask(_REPOSITORY).split("/")[-2 if name == "owner" else -1]

    return _PLACEHOLDER.sub(meant, text)


def _default_host() -> str:
    """gh's own choice: the only host that it is logged in to, if there is just one."""
    if named := os.environ.get("GH_HOST"):
        return named
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    with suppress(OSError, ValueError):
        text = Path(os.environ.get("GH_CONFIG_DIR") or f"{base}/gh", "hosts.yml").read_text()
        if isinstance(hosts := yamltext.load(text), dict) and len(hosts) == 1:
            return str(next(iter(hosts)))
    return "github.com"


def _url(endpoint: str, host: str) -> str:
    if "://" in endpoint:
        return posts.plain(endpoint)
    host = host.lower()
    if host in ("github.com", "github.localhost") or host.endswith(".ghe.com"):
        root = f"{'http' if host == 'github.localhost' else 'https'}://api.{host}"
    else:
        root = f"https://{host}/api{'' if endpoint == 'graphql' else '/v3'}"
    return posts.plain(f"{root}/{endpoint.removeprefix('/')}")

"""psql's variables, as far as they can be known before the script runs."""

import re

from idemrun.sql.tokens import Kind, Token, Unsafe, all_tokens

_DEEPEST = 16
_LONGEST = 16 << 20
_ON, _OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
# Settings of psql that the witness depends on, and the only values that they may be given.
_FIXED = {"ON_ERROR_STOP": _ON, "AUTOCOMMIT": _ON, "SINGLELINE": _OFF, "SINGLESTEP": _OFF}
_SET_BY_PSQL = re.compile(r"[A-Z_]{4,}")  # such as DBNAME and LAST_ERROR_MESSAGE


def is_on(value: str | None) -> bool:
    """psql takes an empty value for "on"."""
    return value is not None and (value.lower() or "on") in _ON


class Variables:
    def __init__(self) -> None:
        self._values: dict[str, str | None] = {}  # None: only running the script would tell
        self._any_may_be_set = False
        self._expansions: dict[str, str] = {}  # or nested variables could take exponential time

    def set(self, name: str, value: str | None) -> None:
        if name in _FIXED and (value is None or (value.lower() or "on") not in _FIXED[name]):
            raise Unsafe(f"{name} must stay {_FIXED[name][0]}")
        if len(value or "") > _LONGEST:
            raise Unsafe(f":{name} holds more than {_LONGEST >> 20} MiB")
        self._values[name] = value
        self._expansions.clear()

    def unset(self, name: str) -> None:
        if name in _FIXED:
            self.set(name, "off")
        self._values.pop(name, None)
        self._expansions.clear()

    def forget_all(self) -> None:
        r"""After \gset, any variable may hold anything, except psql's own settings."""
        self._values = {name: value for name, value in self._values.items() if name == "ECHO"}
        self._any_may_be_set = True
        self._expansions.clear()

    def value(self, name: str, if_unset: str) -> str | None:
        """None if it cannot be known."""
        if name in self._values:
            return self._values[name]
        return None if self._any_may_be_set or _SET_BY_PSQL.fullmatch(name) else if_unset

    @property
    def echo(self) -> str:
        return (self._values.get("ECHO") or "none").lower()

    def sent_for(self, token: Token, depth: int = 0) -> str:
        """What psql sends in place of a token. For a quoted variable, a stand-in of its shape."""
        if token.kind is Kind.ESCAPED:
            return token.text[1]
        if token.kind is Kind.QUOTED_VARIABLE:
            return {"'": "'value'", '"': '"name"', "{": "TRUE"}[token.text[1]]
        if token.kind is not Kind.VARIABLE:
            return token.text
        name = token.text[1:]
        if (value := self.value(name, token.text)) is None:
            raise Unsafe(
                f"only running the script would tell what SQL :{name} holds; "
                f"write :'{name}' for a value, or :\"{name}\" for a name"
            )
        if value != token.text and name not in self._expansions:
            self._expansions[name] = self._expanded(token.text, value, depth)
        return self._expansions.get(name, value)

    def _expanded(self, name: str, value: str, depth: int) -> str:
        """psql reads a value as if it stood in the script, so it may name further variables."""
        if depth > _DEEPEST:
            raise Unsafe(f"{name} holds variables that nest more than {_DEEPEST} deep")
        text, at, brackets = "", 0, 0
        for token in all_tokens(value, by_psql=True):
            brackets += (token.text == "(") - (token.text == ")")
            if token.kind is Kind.BACKSLASH:
                raise Unsafe(f"{name} holds a backslash command")
            if brackets < 0:
                break
            text, at = text + value[at : token.start] + self.sent_for(token, depth + 1), token.end
            if len(text) > _LONGEST:
                raise Unsafe(f"{name} holds more than {_LONGEST >> 20} MiB")
        if brackets or "--" in value[at:].rpartition("\n")[2]:
            raise Unsafe(f"{name} holds half of a pair of brackets, or ends in a comment")
        return text + value[at:]

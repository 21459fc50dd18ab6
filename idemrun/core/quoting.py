"""Quoting and escaping, so that a shell or a terminal never acts on users' text."""

from collections.abc import Iterable, Sequence

_BARE = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+,")


class Paste(str):
    """A line of a message that is there to be pasted into a shell."""


def shell_word(text: str) -> str:
    """One word, on one line, that sh, bash and zsh all read back as `text`.

    Shells cannot be given a NUL, and drop a final newline from the printf form.
    """
    if text and _BARE.issuperset(text.replace("-", "")):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "'\\''") + "'"
    data = text.encode(errors="surrogateescape")
    escaped = "".join(chr(byte) if chr(byte) in _BARE else f"\\{byte:03o}" for byte in data)
    return f"\"$(printf '{escaped}')\""


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(shell_word, words))


def shell_option(name: str, value: str) -> str:
    """An option and its value, joined with `=` where the value could pass for an option."""
    return f"--{name}{'=' if value.startswith('-') else ' '}{shell_word(value)}"


def is_shell(word: str) -> bool:
    return word.rpartition("/")[2] in ("sh", "bash", "dash", "zsh", "ksh", "fish")


def unexpanded(command: Sequence[str]) -> bool:
    """Whether the command holds `$IDEMRUN_...` but names no shell that would expand it."""
    named = any("$IDEMRUN_" in word or "${IDEMRUN_" in word for word in command)
    return named and not any(map(is_shell, command))


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def excerpt(text: str, limit: int = 300) -> str:
    text = text.strip()
    return printable(text if len(text) <= limit else text[:limit] + "...")


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name of which `word` is most likely a misspelling, or None."""
    from difflib import get_close_matches

    close = get_close_matches(word[:100], list(known), 3, cutoff)
    swapped = [name for name in close if sorted(name) == sorted(word)]  # difflib underrates these
    return next(iter(swapped or close), None)

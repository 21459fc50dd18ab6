"""The options that only a rule has."""

from idemrun.core import ids
from idemrun.options.values import Option, flag, not_blank

IDENTITY = Option(
    "identity", "SHELL", "Its output is the content, in place of the arguments.", not_blank
)
FILTER = Option("filter", "SHELL", "Stdin goes through it before it is hashed.", not_blank)
MIME = flag("mime", "Stdin is a mail, whose generated Content-IDs do not count.")
PROMPTS = Option("prompts", "RE", "It may prompt at a terminal; this finds its id.", ids.by_regex)

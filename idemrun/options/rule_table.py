"""The options that only a rule has."""

from idemrun.core import ids
from idemrun.options.values import Group, not_blank

OPTIONS = Group()
IDENTITY = OPTIONS.option(
    "identity", "SHELL", "Its output is the content, in place of the arguments.", not_blank
)
FILTER = OPTIONS.option("filter", "SHELL", "Stdin goes through it before it is hashed.", not_blank)
MIME = OPTIONS.flag("mime", "Stdin is a mail, whose generated Content-IDs do not count.")
PROMPTS = OPTIONS.option(
    "prompts", "RE", "It may prompt at a terminal; this finds its id.", ids.by_regex
)
RECHECK = OPTIONS.flag("recheck", "The check reads only its data, so a later call may ask it.")
REMEMBER = OPTIONS.option(
    "remember",
    "SHELL",
    "The check gets its output as $remembered.",
    not_blank,
)

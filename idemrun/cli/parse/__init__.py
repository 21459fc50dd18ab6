"""From arguments to a request: the table of commands, its two parsers, and suggestions."""

"""Reading the command line: the table of commands, the parser, help pages and suggestions."""

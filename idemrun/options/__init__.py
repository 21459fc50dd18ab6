"""Options, from the command line, a plan or a rule, and the action that they describe.

To add an option, write one entry in a group of `table.py`, or of the `*_table.py` for its command.
The parser, --help, the manual and the completions follow from that entry, and so do plans and
rules where they take that group. Then run man/build.py and completions/build.py. If the option
needs or excludes another, say so in `relations.py`.
"""

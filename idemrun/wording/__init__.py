"""The words for what happened to a key. These modules build lines of text, and print nothing.

A "stop" is an outcome that is not done: busy, in doubt, cannot tell, refused, failed, unrecorded.

Shared by every front end:
    headlines          the first sentence of each stop
    done_lines         the notice of a skip, and the warnings that may come with it
    recovery, paste    what to do next, and the shell lines that do it
    attempt_lines, evidence_lines, notice_lines, refusals

Whole messages, put together from those parts for one kind of reader:
    command_stops, command_failures    someone who ran a command, a batch or `idemrun resolve`
    reconciled, witness_lines          the same person, under --reconcile or about SQL's witness
    function_stops                     the caller of a Python function
    guarded_calls                      an agent under `idemrun guard`
    tool_calls                         a model that called a tool, and the operator behind it
"""

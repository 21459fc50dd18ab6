"""curl as the command: reading its arguments, watching its request, and judging the reply."""

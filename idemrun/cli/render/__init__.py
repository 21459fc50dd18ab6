"""Printing: messages from `idemrun.wording`, JSON, tables, metrics and the progress bar."""

"""The words for what happened to a key, written once for every front end.

These modules build lines of text and print nothing. `readers` lists who may be reading.
"""

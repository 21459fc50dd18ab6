"""Where records are kept.

`places` opens a ledger by name, and `ledger` holds the engine's interface to it.
"""

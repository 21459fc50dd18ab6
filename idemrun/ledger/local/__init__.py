"""A ledger in a directory."""

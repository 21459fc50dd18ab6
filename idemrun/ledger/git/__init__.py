"""A ledger in the refs of a git remote."""

"""A ledger in one PostgreSQL table."""

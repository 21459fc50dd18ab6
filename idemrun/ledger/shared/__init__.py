"""Ledgers that several hosts share: leases and compare-and-swap, over git, S3 or PostgreSQL."""

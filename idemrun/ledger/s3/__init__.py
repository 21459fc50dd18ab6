"""A ledger in an S3 bucket."""

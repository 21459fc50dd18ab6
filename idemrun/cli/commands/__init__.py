"""A file for each command. Its `main` takes the request and returns the exit status."""

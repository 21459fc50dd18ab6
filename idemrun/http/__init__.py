"""HTTP by curl: reading its command line, telling one request from another, judging the reply."""

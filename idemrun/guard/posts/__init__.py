"""`guard --url`: POSTs by curl and `gh api`, known by what they send and not by their spelling."""

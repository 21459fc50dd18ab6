"""Running psql's SQL in one transaction with a witness: a row that says it was committed."""

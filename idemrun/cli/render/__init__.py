"""Outcomes, records and reasons, turned into words."""

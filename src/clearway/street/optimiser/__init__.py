"""The search for a timing plan, which tries many in our engine."""

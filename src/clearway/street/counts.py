"""Reading a file of turning counts, for users' own programs."""

from clearway.street.sources.counts import MOVEMENTS, Hour, read_counts

__all__ = ["MOVEMENTS", "Hour", "read_counts"]

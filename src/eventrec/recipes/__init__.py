"""Reading, checking and resolving recipes."""

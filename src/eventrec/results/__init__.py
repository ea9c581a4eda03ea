"""Whole jobs, their metrics and the files that they write."""

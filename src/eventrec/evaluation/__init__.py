"""Scoring models on labelled photos: run, evaluate, compare, and their reports."""

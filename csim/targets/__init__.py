"""Reads y for each task, and leads back from scores to predictions."""

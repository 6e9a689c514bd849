"""Fuzzers for the two parsers and the transport solver: python -m fuzz."""

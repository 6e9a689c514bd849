"""Reads what users hand in as samples."""

"""Tells how good a measure is for a task, before or beside a model."""

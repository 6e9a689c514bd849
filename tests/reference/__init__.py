"""Slow, obvious versions of what csim computes, as oracles."""

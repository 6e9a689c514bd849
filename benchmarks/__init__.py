"""csim beside a pure-NumPy baseline and the fastest peers. Run `python -m benchmarks`."""

"""Linear models on any features. `table` lists the solvers, and `trainer` runs one."""

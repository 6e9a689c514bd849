"""Linear models on any features: the problem, whitening and the solver."""

"""From samples to features: the landmarks, the transfers, and Ψ and Φ."""

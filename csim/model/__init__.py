"""Fitted models, as frozen data. A fit makes one, an estimator holds it, and `save` writes it."""

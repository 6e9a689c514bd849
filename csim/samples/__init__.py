"""A typed container for each kind of sample, and the readers that fill it from users' objects."""

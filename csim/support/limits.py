"""The limits of size. They lie well above real use, and are checked before memory is taken."""

# In one sample of the earth mover's distance.
MOST_BINS = 4_000_000
# Letters, tokens or steps of one sequence or series.
LONGEST_SEQUENCE = 10_000_000
# Or pairs of them, in one model.
MOST_LANDMARKS = 1_000_000
# Of a saved model, and of the JSON in it.
LARGEST_ARCHIVE = 16 * 2**30
LARGEST_JSON = 2**28


def check_limit(size: int, limit: int, subject: str, unit: str) -> None:
    if size > limit:
        raise ValueError(f"{subject} has {size:,} {unit}, which is over the limit of {limit:,}.")

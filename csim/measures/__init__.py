"""The measures: a file for each family, and `registry`, which lists them."""

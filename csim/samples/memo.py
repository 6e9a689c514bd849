"""Keeps the features that a measure has made of some samples, so that a fit makes them once."""

from scipy.sparse import csr_array

from csim.blocks import Array


class Memo:
    """A row of features for each sample, and what they were made with. Pickles are empty."""

    def __init__(self) -> None:
        # One attribute, so that threads see both or neither.
        self.entry: tuple[object, Array | csr_array] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def get(self, key: object) -> Array | csr_array | None:
        entry = self.entry
        return entry[1] if entry is not None and entry[0] is key else None

    def set(self, key: object, features: Array | csr_array) -> None:
        self.entry = key, features

    def take_from(self, other: "Memo", indices: Array) -> None:
        if (entry := other.entry) is not None:
            self.set(entry[0], entry[1][indices])

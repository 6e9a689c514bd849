"""Keeps the features that measures have made of some samples, so that a fit makes them once."""

from scipy.sparse import csr_array

from csim.blocks import Array


class Memo:
    """Rows of features for the samples, each with what they were made with. Pickles are empty."""

    def __init__(self) -> None:
        # Replaced whole, so that other threads never see it change.
        self.entries: tuple[tuple[object, Array | csr_array], ...] = ()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def get(self, key: object) -> Array | csr_array | None:
        return next((features for own, features in self.entries if own is key), None)

    def set(self, key: object, features: Array | csr_array) -> None:
        self.entries = (*(each for each in self.entries if each[0] is not key), (key, features))

    def take_from(self, other: "Memo", indices: Array) -> None:
        self.entries = tuple((key, features[indices]) for key, features in other.entries)

    @property
    def n_values(self) -> int:
        return sum(features.size for _key, features in self.entries)

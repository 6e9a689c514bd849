"""Real data sets, from a folder of .npz and .csv.gz files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


class MissingData(Exception):
    pass


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def fit_and_predict(self, model: Any) -> np.ndarray:
        return model.fit(self.X_train, self.y_train).predict(self.X_test)


def random_split(X: Any, y: np.ndarray, seed: int, test_size: float = 0.3) -> Split:
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=test_size, random_state=seed
    )
    return Split(X_train, y_train, X_test, y_test)


@dataclass(frozen=True)
class Datasets:
    folder: Path

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        if not (self.folder / f"{name}.npz").exists():
            raise MissingData(f"it needs {name}.npz in the folder given as --data.")
        with np.load(self.folder / f"{name}.npz") as arrays:
            return dict(arrays)

    def table(self, name: str) -> Any:
        import pandas as pd

        if not (self.folder / f"{name}.csv.gz").exists():
            raise MissingData(f"it needs {name}.csv.gz in the folder given as --data.")
        return pd.read_csv(self.folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])

    def records(self, name: str) -> tuple[Any, np.ndarray]:
        """A table's columns, and its last one as y."""
        table = self.table(f"tables/{name}")
        return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()

    def pooled(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """All the rows, of both parts if it has a standard split."""
        arrays = self.arrays(name)
        if "X" in arrays:
            return arrays["X"].astype(float), arrays["y"]
        X, y = (np.concatenate([arrays[f"{k}_train"], arrays[f"{k}_test"]]) for k in "Xy")
        return X.astype(float), y

    def split(self, name: str) -> Split:
        """The standard split, in float32."""
        X_train, y_train, X_test, y_test = map(self.arrays(name).__getitem__, Split._fields)
        return Split(X_train.astype(np.float32), y_train, X_test.astype(np.float32), y_test)

    def standardized(self, name: str) -> Split:
        X_train, y_train, X_test, y_test = self.split(name)
        scaler = StandardScaler().fit(X_train)
        return Split(scaler.transform(X_train), y_train, scaler.transform(X_test), y_test)

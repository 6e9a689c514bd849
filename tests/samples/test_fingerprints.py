"""RDKit's vectors as samples. Most tests use stand-ins, and need no RDKit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim
from csim.samples.fingerprints import Fingerprint, as_fingerprint, holds_fingerprints
from csim.support.state import InvalidState


@dataclass
class Counts:
    length: int
    entries: dict

    def GetLength(self):
        return self.length

    def GetNonzeroElements(self):
        return self.entries


@dataclass
class Bits:
    length: int
    bits: list

    def GetNumBits(self):
        return self.length

    def GetOnBits(self):
        return self.bits

    def ToBitString(self):
        assert self.length < 2**20
        return "".join("01"[k in self.bits] for k in range(self.length))


def column(items):
    return np.fromiter(items, object)


CONTAINERS = [
    list,
    tuple,
    column,
    lambda items: column(items)[:, None],
    lambda items: pd.Series(column(items), index=np.arange(len(items))[::-1]),
    lambda items: pd.DataFrame({"fingerprint": column(items)}),
    lambda items: pl.Series(items, dtype=pl.Object),
]


@pytest.mark.parametrize("contain", CONTAINERS)
def test_containers(contain):
    for items in (
        [Bits(9, [0, 8]), Bits(9, [8]), Bits(9, [])],
        [Bits(2**32 - 1, [-5, 3]), Bits(2**32 - 1, [-5]), Bits(2**32 - 1, [])],
        [Counts(9, {4: 2, 1: 2}), as_fingerprint(Counts(9, {4: 2})), Counts(9, {})],
    ):
        assert holds_fingerprints(contain(items))
        found = csim.pairwise(contain(items), None, "minmax")
        assert_array_equal(found, [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 0]])


def test_other_samples_are_no_fingerprints():
    frames = pd.DataFrame({"a": [Bits(1, [])], "b": 1}), pd.Series([1.0])
    for X in ([], [None], [[1]], ["a"], "a", 3, np.ones((2, 1)), np.array(None), *frames):
        assert not holds_fingerprints(X)
    assert as_fingerprint([0, 1]) is None


@pytest.mark.parametrize("contain", [list, CONTAINERS[4], CONTAINERS[5]])
@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([Bits(8, []), Bits(9, [])], "Sample 1 of X .* length 9, but sample 0 has length 8"),
        ([None, Bits(8, [])], r"missing value \(None\) as item 0"),
        ([Counts(8, {}), "CCO"], "Sample 1 of X is a str"),
        ([Counts(8, {}), Counts(8, {5: -2})], r"-2\.0 in row 1, column 5"),
    ],
)
def test_a_bad_sample_is_named(contain, items, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(contain(items), None, "minmax")


def test_positions_of_64_bits_stay_apart():
    positions = [0, 1, 5, 6, 2**63 - 2, 2**63 - 1, 2**63, 2**63 + 5, 2**64 - 2]
    items = [Counts(2**64 - 1, {position: 3}) for position in positions]
    assert_array_equal(csim.pairwise(items, None, "tanimoto"), np.eye(len(items)))


def test_a_model_of_unfolded_counts_is_saved(random, tmp_path):
    y = np.arange(60) % 2
    items = [Counts(2**64 - 1, {2**63 + int(k): 2, int(random.integers(2**40)): 1}) for k in y]
    X = pd.DataFrame({"fingerprint": items})
    csim.save(csim.LandmarkClassifier("minmax").fit(X, y), tmp_path / "model")
    assert_array_equal(csim.load(tmp_path / "model").predict(X), y)


@pytest.mark.parametrize(
    "fault",
    [
        {"length": 5},
        {"length": 9.0},
        {"positions": np.uint64([5, 2])},
        {"positions": np.int64([2, 5])},
        {"counts": np.int64([1])},
        {"counts": [1, 1]},
    ],
)
def test_the_state_is_checked(fault):
    vector = Fingerprint(9, np.uint64([2, 5]), np.int64([1, 7]))
    vector.check_state()
    with pytest.raises(InvalidState):
        replace(vector, **fault).check_state()


def test_values_are_rdkits():
    chem = pytest.importorskip("rdkit.Chem")
    from rdkit import DataStructs
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    smiles = "CCO CCCCCCO c1ccccc1O CC(=O)Oc1ccccc1C(=O)O Cn1cnc2c1c(=O)n(C)c(=O)n2C"
    molecules, morgan = [*map(chem.MolFromSmiles, smiles.split())], GetMorganGenerator()
    makers = ("Fingerprint", "SparseFingerprint", "CountFingerprint", "SparseCountFingerprint")
    sets = [[*map(getattr(morgan, f"Get{kind}"), molecules)] for kind in makers]
    for kind in (DataStructs.IntSparseIntVect, DataStructs.LongSparseIntVect):
        sets.append([kind(2048) for _ in molecules])
        for vector, counts in zip(sets[-1], sets[2], strict=True):
            for position, count in counts.GetNonzeroElements().items():
                vector[position] = count
    for vectors in sets:
        expected = [DataStructs.BulkTanimotoSimilarity(each, vectors) for each in vectors]
        plain = [*map(as_fingerprint, vectors)]
        for each in plain:
            each.check_state()
        for contain in CONTAINERS:
            assert_allclose(csim.pairwise(contain(vectors), plain, "minmax"), expected)


def test_auto_finds_fingerprints_alone_and_in_a_table(random, tmp_path):
    y = np.arange(40) % 2
    items = [Counts(64, {int(label): 2, int(random.integers(2, 64)): 1}) for label in y]
    assert isinstance(csim.LandmarkClassifier().fit(items, y).similarity_, csim.MinMax)
    table = pd.DataFrame({"weight": random.normal(size=40), "morgan": column(items)})
    model = csim.LandmarkClassifier(random_state=0).fit(table[:30], y[:30])
    assert isinstance(model.similarity_.parts_["morgan"], csim.MinMax)
    assert_array_equal(model.predict(table[30:]), y[30:])
    csim.save(model, tmp_path / "model")
    assert_allclose(csim.load(tmp_path / "model").predict_proba(table), model.predict_proba(table))

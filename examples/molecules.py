"""Goes from SMILES to a saved model of a property. It needs RDKit, which csim itself does not.

    python molecules.py [molecules.csv [model.csim]]

The table has the columns `smiles` and `target`. Without one, it makes up molecules and a property.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from sklearn.model_selection import train_test_split

import csim

GROUPS = {"C": 0.5, "C(O)": -1, "C(Cl)": 0.9, "c1ccc(cc1)": 1.7, "C(=O)N": -1.4, "CS": 0.4}


def describe(smiles: list[str]) -> pd.DataFrame:
    """Return a column of Morgan counts, as RDKit gives them, and a column for each descriptor."""
    molecules = [Chem.MolFromSmiles(text) for text in smiles]
    if None in molecules:
        raise ValueError(f"RDKit can't read {smiles[molecules.index(None)]!r}.")
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    table = pd.DataFrame([Descriptors.CalcMolDescriptors(each) for each in molecules])
    table.insert(0, "morgan", [morgan.GetCountFingerprint(each) for each in molecules])
    return table


if sys.argv[1:]:
    given = pd.read_csv(sys.argv[1])
    smiles, y = given["smiles"].tolist(), given["target"]
else:
    random = np.random.default_rng(0)
    chains = [random.choice([*GROUPS], random.integers(2, 6)) for _ in range(120)]
    smiles, y = ["".join(c) for c in chains], [sum(map(GROUPS.__getitem__, c)) for c in chains]

train, test, y_train, y_test = train_test_split(describe(smiles), y, random_state=0)
molecule = csim.Combined(
    [("fingerprint", csim.MinMax(), "morgan"), ("descriptors", "auto", slice(1, None))]
)
model = csim.LandmarkRegressor(molecule, random_state=0).fit(train, y_train)
print({name: round(weight, 2) for name, weight in model.similarity_.weights_.items()})

with tempfile.TemporaryDirectory() as folder:
    path = Path(sys.argv[2]) if sys.argv[2:] else Path(folder, "molecules.csim")
    csim.save(model, path)
    print(f"R² {csim.load(path).score(test, y_test):.3f}")

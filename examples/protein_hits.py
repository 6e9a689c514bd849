"""Sorts proteins into families from a table of all-against-all hits, which stays sparse.

    python protein_hits.py [hits.tsv families.tsv]

The hits are in BLAST's `-outfmt 6`, and the other file has a protein and its family on each line.
Without files, it makes up both.
"""

import sys

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score

import csim

if sys.argv[1:]:
    hits = pd.read_table(sys.argv[1], header=None, usecols=[0, 1, 11], comment="#")
    families = pd.read_table(sys.argv[2], header=None, index_col=0)[1]
else:
    random = np.random.default_rng(0)
    families = pd.Series(np.arange(2000) // 200)
    queries = random.integers(2000, size=40_000)
    relatives = queries // 200 * 200 + random.integers(200, size=40_000)
    subjects = np.where(random.random(40_000) < 0.8, relatives, random.permutation(queries))
    hits = pd.DataFrame({0: queries, 1: subjects, 11: random.uniform(30, 100, 40_000)})

# A pair can have several hits, which a sparse matrix would add up.
best = hits.groupby([0, 1], as_index=False)[11].max()
places = tuple(families.index.get_indexer(best[side]) for side in (0, 1))
scores = csr_array((best[11], places), shape=(len(families), len(families)))

model = csim.LandmarkClassifier(csim.Precomputed("similarity"), random_state=0)
print(f"accuracy {cross_val_score(model, scores, families, cv=3).mean():.3f}")

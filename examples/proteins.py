"""Sorts proteins into families by their alignment scores.

    python proteins.py [file.fasta]

The last word of each header line is the family. Without a file, it makes up some families. It
reads the file with Biopython.
"""

import io
import sys

import numpy as np
from Bio import SeqIO
from sklearn.model_selection import train_test_split

import csim


def made_up_fasta() -> io.StringIO:
    random, letters = np.random.default_rng(0), list("ARNDCQEGHILKMFPSTWYV")
    file = io.StringIO()
    for family in range(6):
        ancestor = random.choice(letters, 150)
        for member in range(50):
            mutant = np.where(random.random(150) < 0.4, random.choice(letters, 150), ancestor)
            sequence = "".join(mutant[random.random(150) < 0.95])
            file.write(f">protein{family}_{member} family{family}\n{sequence}\n")
    return io.StringIO(file.getvalue())


records = list(SeqIO.parse(sys.argv[1] if sys.argv[1:] else made_up_fasta(), "fasta"))
families = [record.description.split()[-1] for record in records]
train, test, y_train, y_test = train_test_split(records, families, random_state=0)

model = csim.LandmarkClassifier(csim.Alignment("BLOSUM62"), random_state=0).fit(train, y_train)
print(f"accuracy {model.score(test, y_test):.3f}")

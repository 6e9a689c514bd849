import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from fuzz import matrices, saved_models, transport

TARGETS = {"saved_models": saved_models, "matrices": matrices, "transport": transport}

parser = argparse.ArgumentParser(prog="python -m fuzz")
parser.add_argument("only", nargs="*", help=f"some of: {', '.join(TARGETS)}")
parser.add_argument("--seconds", type=float, default=60, help="for each target")
parser.add_argument("--seed", type=int, default=0, help="that of the first case")
options = parser.parse_args()

for name in options.only or TARGETS:
    outcomes: Counter[str] = Counter()
    end = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder:
        for seed in itertools.takewhile(
            lambda _, end=end: time.monotonic() < end, itertools.count(options.seed)
        ):
            try:
                outcomes[TARGETS[name].try_case(np.random.default_rng(seed), Path(folder))] += 1
            except Exception as error:
                error.add_note(f"To repeat it: python -m fuzz {name} --seed {seed}")
                raise
    print(name, dict(outcomes))

#!/usr/bin/env bash
# Checks other ways to install csim, each in a clean environment. It needs scripts/wheel.sh to have
# run with the same Python.
# Usage: [PYTHON=python3] scripts/installs.sh [git] [oldest] [torch]
source "$(dirname "$0")/common.sh"
python=${PYTHON:-python3}
tag=$("$python" -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
wheel=$(echo dist/*-"$tag"-*.whl)

# The examples, with the last commit installed by its URL.
check_git() (
  new_environment git "$python" "git+file://$root"
  python=$scratch/git/bin/python
  scripts/install.sh "$python" biopython cython pandas rapidfuzz rdkit setuptools
  copy_to "$scratch/git" examples
  cd "$scratch/git/examples"
  printf '%s\n' ./*.py | xargs -P 2 -n 1 "$python" -W error
  cd compiled
  "$python" setup.py --quiet build_ext --inplace
  "$python" classify.py
)

# The tests, with the oldest release of each dependency that pyproject.toml allows.
check_oldest() {
  "$python" - >"$scratch/pins" <<'END'
import tomllib
for each in tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]:
    print(each.replace(">=", "=="))
END
  # The tests' own libraries of frames have to suit NumPy 1, that narwhals and each other.
  new_environment oldest "$python" "${wheel}[test]" "pyarrow<17" "pandas<3" "polars<1.30" \
    --requirement "$scratch/pins"
  copy_to "$scratch/oldest/work" tests fuzz docs examples pyproject.toml README.md
  (cd "$scratch/oldest/work" && ../bin/python -m pytest -n auto)
}

# Each of the three brings an OpenMP runtime of its own.
check_torch() {
  new_environment torch "$python" "$wheel" "${TORCH:-torch}"
  for order in "csim torch sklearn.cluster" "torch sklearn.cluster csim" "sklearn.cluster torch csim"; do
    (cd "$scratch" && env -u OMP_WAIT_POLICY torch/bin/python - $order) <<'END'
import sys
for name in sys.argv[1:]:
    __import__(name)
import csim, sklearn.cluster, threadpoolctl, torch

X = torch.randn(4000, 50, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
for _ in range(3):
    torch.testing.assert_close(torch.from_numpy(csim.pairwise(X, X, "manhattan")), torch.cdist(X, X, 1))
    labels = sklearn.cluster.KMeans(2, random_state=0).fit_predict(X.numpy())
    assert csim.LandmarkClassifier("euclidean", random_state=0).fit(X, labels).score(X, labels) > 0.95
with threadpoolctl.threadpool_limits(1):
    csim.show_config()
END
  done | grep --count "threads: 1" | grep --line-regexp 3
}

for check in ${@:-git oldest torch}; do
  "check_$check"
  echo "Passed: $check"
done

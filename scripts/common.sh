# What the scripts beside this one share. It moves to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Threads that spin while idle would slow the other test processes.
export OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# copy_to FOLDER PATH...: without anything that was built.
copy_to() {
  mkdir -p "$1"
  for path in "${@:2}"; do rm -rf "${1:?}/$path"; done
  tar --create --exclude='*.so' --exclude=__pycache__ "${@:2}" | tar --extract --directory "$1"
}

# build_in FOLDER PYTHON: a copy of the package and its tests, so that the usual build stays.
build_in() {
  copy_to "$1" csim tests fuzz docs examples pyproject.toml README.md
  "$2" setup.py --quiet build_ext --build-lib "$1" --build-temp "$1/objects"
}

# new_environment NAME PYTHON REQUIREMENT...: outside the checkout, in $scratch/NAME.
new_environment() {
  "$2" -m venv ${CSIM_UV:+--without-pip} "$scratch/$1"
  scripts/install.sh "$scratch/$1/bin/python" "${@:3}"
}

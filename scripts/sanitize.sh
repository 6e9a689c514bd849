#!/usr/bin/env bash
# Runs the native code's tests under AddressSanitizer and UndefinedBehaviorSanitizer, with GCC.
# Usage: scripts/sanitize.sh PYTHON baseline|all [pytest's arguments]
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "$1")
levels=$2
shift 2

# In a copy, so that the usual build stays.
copy=build/sanitized-$levels
mkdir -p "$copy"
rm -rf "$copy/tests" "$copy/fuzz"
tar --create --exclude='*.so' --exclude=__pycache__ csim tests fuzz pyproject.toml README.md |
  tar --extract --directory "$copy"
CSIM_WERROR='' CSIM_SANITIZE=$levels "$python" setup.py --quiet build_ext \
  --build-lib "$copy" --build-temp "$copy/objects"

cd "$copy"
# Python itself is not built for them, and never frees some of its memory.
LD_PRELOAD="$(${CXX:-g++} -print-file-name=libasan.so) $(${CXX:-g++} -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:malloc_context_size=2 OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 \
  "$python" -m pytest -n auto --capture=sys -m native "$@"

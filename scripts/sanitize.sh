#!/usr/bin/env bash
# Runs the native code's tests under AddressSanitizer and UndefinedBehaviorSanitizer, with GCC.
# Usage: scripts/sanitize.sh PYTHON baseline|all [pytest's arguments]
python=$(realpath --no-symlinks "$1")
levels=$2
shift 2
source "$(dirname "$0")/common.sh"

CSIM_WERROR='' CSIM_SANITIZE=$levels build_in "build/sanitized-$levels" "$python"
cd "build/sanitized-$levels"
# Collecting the other files would import much, which is slow under the sanitizers.
files=$(grep --recursive --files-with-matches --include='test_*.py' mark.native tests | sort)
# Python itself is not built for them, and never frees some of its memory.
LD_PRELOAD="$(${CXX:-g++} -print-file-name=libasan.so) $(${CXX:-g++} -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:malloc_context_size=2 \
  "$python" -m pytest -n auto --capture=sys -m native $files "$@"

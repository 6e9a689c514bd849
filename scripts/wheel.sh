#!/usr/bin/env bash
# Builds the sdist, and from it a wheel, into dist/. The wheel is repaired, installed into a clean
# environment without any optional package, and made to run an example.
# Usage: scripts/wheel.sh [PYTHON]
source "$(dirname "$0")/common.sh"
python=${1:-python3}

new_environment tools "$python" auditwheel build patchelf ${CSIM_UV:+uv}
"$scratch/tools/bin/python" -m build ${CSIM_UV:+--installer uv} --outdir "$scratch/built" . \
  >"$scratch/log" 2>&1 || { cat "$scratch/log" && exit 1; }
PATH=$scratch/tools/bin:$PATH auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/built/*.whl

wheel=$(echo "$scratch"/repaired/*.whl)
"$python" -m zipfile --list "$wheel" >"$scratch/members"
for member in $(find csim -type f ! -name '*.so' ! -name '*.pyc') libgomp; do
  grep --quiet --fixed-strings "$member" "$scratch/members" || { echo "The wheel lacks $member." && exit 1; }
done
new_environment user "$python" "$wheel"
"$scratch/user/bin/python" -W error examples/earth_movers_distance.py

mkdir -p dist
cp "$scratch"/built/*.tar.gz "$wheel" dist
echo "Passed: dist/$(basename "$wheel")"

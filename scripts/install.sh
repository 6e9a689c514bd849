#!/usr/bin/env bash
# Installs packages into an environment: with pip, or with the faster uv if CSIM_UV is its path.
# Usage: scripts/install.sh PYTHON [pip's arguments]
if [ -n "${CSIM_UV:-}" ]; then
  exec "$CSIM_UV" pip install --quiet --python "$@"
fi
exec "$1" -m pip install --quiet --disable-pip-version-check "${@:2}"

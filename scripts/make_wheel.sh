#!/usr/bin/env bash
# Builds the source in $2 into one wheel in $3, for every Python from 3.12 on. $1 is such a Python.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet abi3audit auditwheel build patchelf
export PATH=$scratch/tools/bin:$PATH
python -m build --wheel --outdir "$scratch/plain" "$2" >"$scratch/log" 2>&1 ||
  { cat "$scratch/log" && exit 1; }
abi3audit --strict "$scratch"/plain/*.whl
auditwheel repair --wheel-dir "$3" "$scratch"/plain/*.whl

#!/usr/bin/env bash
# Prints the path of Julia: $JULIA, the one on the PATH, or conda-forge's, installed into $1.
set -euo pipefail

command -v "${JULIA:-julia}" && exit 0
if [[ -n ${JULIA:-} ]]; then
  echo "error: JULIA is $JULIA, which is no program" >&2 && exit 1
fi
if [[ ! -e $1/.installed ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "error: this needs Julia 1.10 or later, or micromamba to install it" >&2 && exit 1
  fi
  echo "Installing Julia from conda-forge into $1" >&2
  micromamba create --quiet --yes --prefix "$1" --channel conda-forge 'julia>=1.10' >&2
  touch "$1/.installed"
fi
echo "$1/bin/julia"

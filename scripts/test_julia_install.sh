#!/usr/bin/env bash
# Adds the Julia package from the last commit's git URL to an empty depot, builds its library, and
# uses it. $1 is Julia.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset RICCI_LIBRARY JULIA_LOAD_PATH JULIA_PROJECT MAKEFLAGS
export JULIA_DEPOT_PATH=$scratch/depot: JULIA_PKG_OFFLINE=true

# Without any registry, Pkg would download one. The package needs only the standard library.
mkdir -p depot/registries/Empty
printf 'name = "Empty"\nuuid = "%s"\n[packages]\n' 5b7a3c1e-0f6d-4c52-9a8e-2d41f0b6c7a9 \
  >depot/registries/Empty/Registry.toml

"$1" --startup-file=no -e 'using Pkg; Pkg.add(url=ARGS[1], subdir="julia")' "file://$source"
"$1" --startup-file=no -e 'using Ricci; Ricci.install()' >build.log 2>&1 || { cat build.log && exit 1; }
"$1" --startup-file=no -e 'using Ricci; @assert sum(abs2, to([1, 2, 3], "cpu") .+ 1) == 29'
echo "The package works from a git URL"

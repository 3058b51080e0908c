#!/usr/bin/env bash
# Installs the last commit outside the checkout, from a wheel and from a git URL, and uses each.
# $1 is a Python that has the package `build`.
set -euo pipefail

python=$1
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

# A build folder at the usual place in each copy of the source lets ccache reuse its objects.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build

install_and_use() {
  rm -rf env
  "$python" -m venv env
  env/bin/pip install --quiet "$1"
  env/bin/python - <<'PYTHON'
import array
import importlib.resources

import ricci as rc

assert rc.Formula("s[] := x[i]^2")(x=array.array("f", [1, 2, 3])).item() == 14
for name in ("py.typed", "_core.pyi"):
    assert importlib.resources.files("ricci").joinpath(name).is_file(), name
PYTHON
  env/bin/ricci run 's[] := x[i]^2' x='[1,2,3]' | grep -qx 14
}

echo "From a wheel, once its source is gone"
git clone --quiet "$source" clone
"$python" -m build --wheel --outdir wheels clone >wheel.log 2>&1 || { cat wheel.log && exit 1; }
rm -rf clone
du -h wheels/*.whl
install_and_use wheels/*.whl

echo "From a git URL"
install_and_use "git+file://$source"

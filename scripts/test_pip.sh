#!/usr/bin/env bash
# Installs the last commit outside the checkout, from a wheel and from a git URL, and uses each.
# $1 is the Python for the git URL. The others are 3.12 or later, and the first builds the wheel.
set -euo pipefail

python=$1
shift
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

# A build folder at the usual place in each copy of the source lets ccache reuse its objects.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build

install_and_use() {
  rm -rf env
  "$1" -m venv env
  env/bin/pip install --quiet "$2"
  env/bin/python - <<'PYTHON'
import array
import importlib.metadata
import importlib.resources

import ricci as rc

assert rc.Formula("s[] := x[i]^2")(x=array.array("f", [1, 2, 3])).item() == 14
slope = rc.jit(rc.grad(lambda x: rc.abs2(rc.fft.fft(x)).sum()))
assert slope(rc.asarray([1.0, 2.0])).tolist() == [4, 8]
assert importlib.metadata.entry_points(group="torch_dynamo_backends").names == {"ricci"}
for name in ("py.typed", "_core.pyi"):
    assert importlib.resources.files("ricci").joinpath(name).is_file(), name
PYTHON
  env/bin/ricci run 's[] := x[i]^2' x='[1,2,3]' | grep -qx 14
}

echo "From a wheel, once its source is gone"
git clone --quiet "$source" clone
"$source/scripts/make_wheel.sh" "$1" clone wheels
rm -rf clone
du -h wheels/*abi3-manylinux*.whl
for each in "$@"; do install_and_use "$each" wheels/*.whl; done

echo "C++ against the wheel's headers and library"
cmake -S "$source/examples" -B examples -Dricci_DIR="$(env/bin/ricci --cmake-dir)" >/dev/null
cmake --build examples --target stencil >/dev/null
env/bin/ricci run 'y[n,i,j] := u8(i * j) (n in 0:144, i in 0:28, j in 0:28)' -o images.npy
examples/stencil images.npy edges.png

echo "From a git URL"
install_and_use "$python" "git+file://$source"

#!/usr/bin/env bash
# Packs gpu-kit.tar.xz into the build folder $1, which has the tests built. $2 is a Python 3.12, or
# empty for one that is installed or else comes from conda-forge.
set -euo pipefail

build=$1
python=${2:-}
source=$(cd "$(dirname "$0")/.." && pwd)
work=$build/kit
limit=40000000

if [[ -z $python ]]; then
  python=$(PYENV_VERSION=3.12 python3.12 -c 'import sys; print(sys.executable)' 2>/dev/null) || python=$work/conda/bin/python
fi
if [[ $python == "$work/conda/bin/python" && ! -x $python ]]; then
  command -v micromamba >/dev/null || { echo "error: the kit needs Python 3.12; give its path in KIT_PYTHON" >&2 && exit 1; }
  micromamba create --yes --quiet --prefix "$work/conda" --channel conda-forge python=3.12
fi
[[ -x $work/venv/bin/pip ]] || "$python" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet "$(grep ^nanobind "$source/requirements-dev.txt")"

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
cmake -S "$source/kit" -B "$work/build" --log-level=WARNING -DRICCI_BUILD="$build" \
  -DRICCI_VERSION="$version" -DPython_EXECUTABLE="$work/venv/bin/python"
cmake --build "$work/build"

kit=$work/gpu-kit
rm -rf "$kit"
mkdir -p "$kit"/{bin,lib,python,tests}
cp -r "$source"/{bench,kit,LICENSE,pyproject.toml} "$kit"
cp -r "$source/python/tests" "$kit/python"
"$work/venv/bin/pip" install --quiet --target "$kit/pytest" "$(grep ^pytest "$source/requirements-dev.txt")"
cp -r "$source/tests/data" "$kit/tests"
cp -rL "$work/build/python/ricci" "$kit/python"
strip -o "$kit/lib/libricci.so" "$build/lib/libricci.so"
strip -o "$kit/bin/ricci" "$build/bin/ricci"
for program in $(cd "$source" && "$build/venv/bin/python" -c 'from kit.stages import PROGRAMS; print(*PROGRAMS)'); do
  strip -o "$kit/tests/$program" "$build/tests/$program"
done
printf 'from kit.main import main\n\nmain()\n' >"$kit/__main__.py"
echo "Ricci $version, $(git -C "$source" describe --always --dirty 2>/dev/null || echo 'no commit')" >"$kit/VERSION"

tar --create --directory "$work" --exclude __pycache__ gpu-kit | xz -3 --threads=0 >"$build/gpu-kit.tar.xz"
size=$(wc -c <"$build/gpu-kit.tar.xz")
echo "$build/gpu-kit.tar.xz has $size bytes"
((size < limit)) || { echo "error: that is above $limit" >&2 && exit 1; }

#!/usr/bin/env bash
# Installs the build in the folder $1, moves the installed tree, and uses it as an outsider would.
set -euo pipefail

build=$1
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() { echo "error: $*" >&2 && exit 1; }

cmake --install "$build" --prefix first --strip >/dev/null
mv first ricci

echo "The command and the library run from a folder of their own"
mkdir copied
cp ricci/bin/ricci ricci/lib*/libricci.so copied
env -i copied/ricci run 's[] := x[i]^2' x='[1,2,3]' | grep -qx 14 || fail "the result is wrong"

echo "They list and check the devices, with or without a driver"
env -i RICCI_OPENCL_LIBRARY=missing.so copied/ricci devices >devices.txt
grep -q '^opencl  *absent: .*missing.so' devices.txt || fail "it gives no reason for the absence"
env -i copied/ricci check --only formula/ | tail -n 1
copied/ricci check --device opencl --only formula/shift,formula/gather | tail -n 1
copied/ricci bench --device opencl --small --seconds 0 --only transpose | tail -n 1

echo "They link no driver, and need only the C and C++ run-time libraries"
libraries=$(ldd copied/ricci)
grep -q "libricci.so => $(pwd -P)/copied" <<<"$libraries" || fail "it loads another libricci"
if grep -vE 'vdso|ld-linux|lib(ricci|c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' <<<"$libraries"; then
  fail "they need the libraries above"
fi

echo "The library exports nothing of its dependencies"
if nm --dynamic --defined-only --demangle copied/libricci.so | grep -vE 'ricci::| ricci_[a-z0-9_]+$'; then
  fail "it exports the symbols above"
fi

bytes=$(cat copied/* | wc -c)
echo "Together they take $bytes bytes"
((bytes < 55000000)) || fail "the limit is 55 MB"

echo "Another project finds the package"
cp -r "$source/examples" project
cmake -S project -B project/build -DCMAKE_PREFIX_PATH="$scratch/ricci" >/dev/null
cmake --build project/build
project/build/stencil "$RICCI_FASHION_MNIST/t10k-images-idx3-ubyte.gz" edges.png >/dev/null
ricci/bin/ricci run '(max) m[] := x[i,j]' x=edges.png | grep -qx 255 || fail "the image is wrong"

echo "A C99 project runs on its own buffers, and leaks nothing"
cmake -S project/c -B project/c/build -DCMAKE_PREFIX_PATH="$scratch/ricci" \
  -DCMAKE_C_FLAGS='-Wall -Wextra -pedantic -Werror -fsanitize=address' >/dev/null
cmake --build project/c/build
export LSAN_OPTIONS=suppressions=$source/tests/backend/opencl/leaks.supp:print_suppressions=0
project/c/build/own_buffers host
project/c/build/own_buffers opencl

#!/usr/bin/env bash
# Installs those Debian packages of the named groups that are missing, and says which.
set -euo pipefail

packages_of() {
  case $1 in
    build) echo g++ make cmake ninja-build lld ccache git llvm-19-dev libzstd-dev zlib1g-dev libpng-dev \
      libfmt-dev libutf8proc-dev nlohmann-json3-dev libcli11-dev libdlpack-dev libeigen3-dev opencl-c-headers ;;
    data) echo dataset-fashion-mnist ;;
    opencl) echo ocl-icd-libopencl1 ocl-icd-opencl-dev pocl-opencl-icd ;;
    python) echo python3-dev python3-venv ;;
    test) echo libgtest-dev libgmock-dev librapidcheck-dev pocl-opencl-icd oclgrind \
      ocl-icd-libopencl1 libboost-context-dev clang-19 openmpi-bin ocl-icd-opencl-dev ;;
    isa) echo qemu-user g++-aarch64-linux-gnu ;;
    sanitize) echo clang-19 libclang-rt-19-dev ;;
    lint) echo clang-19 clang-format-19 clang-tidy-19 ;;
    *) echo "error: the groups are build, data, opencl, python, test, isa, sanitize and lint" >&2 && exit 2 ;;
  esac
}

wanted=
for group in "$@"; do wanted+=" $(packages_of "$group")"; done

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Ricci needs the equivalents of these Debian packages:$wanted"
  exit 0
fi

missing=()
for package in $wanted; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

echo "Installing Debian packages: ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "error: this needs root or sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi
# One source that cannot be reached fails the update, though the others may have all we need.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"

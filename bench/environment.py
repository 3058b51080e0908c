"""Where the peers are installed, and the environment variables that each side runs with."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("RICCI_BUILD_DIR", ROOT / "build")).resolve()
STATE = BUILD / "bench"

# Without it, page faults hand any pooling allocator a false win.
WARM_HEAP = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1"


def peers_python() -> Path:
    """The Python of the environment that RICCI_PEERS names, or of one made under build/."""
    if named := os.environ.get("RICCI_PEERS"):
        python = Path(named) / "bin" / "python"
        if not python.exists():
            sys.exit(f"RICCI_PEERS must name a Python environment, but there is no {python}")
        return python
    prefix = BUILD / "peers"
    finished = prefix / ".installed"
    if not finished.exists():
        shutil.rmtree(prefix, ignore_errors=True)
        _install_peers(prefix)
        finished.touch()
    return prefix / "bin" / "python"


def _install_peers(prefix: Path) -> None:
    if shutil.which("micromamba"):
        # The extension module loads only in the version of Python that it was built for.
        python = f"python={sys.version_info.major}.{sys.version_info.minor}"
        packages = [python, "pytorch-cpu", "jax", "jaxlib=*=cpu*", "numpy"]
        command = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge"]
    else:
        packages = ["torch", "jax", "numpy", "setuptools"]
        subprocess.run([sys.executable, "-m", "venv", str(prefix)], check=True)
        command = [str(prefix / "bin" / "python"), "-m", "pip", "install"]
    print(f"Installing {', '.join(packages)} into {prefix}", flush=True)
    subprocess.run([*command, *packages], check=True)


def torch_name(device: str) -> str:
    return "mps" if device.startswith("metal") else device.replace("opencl", "cuda")


def common_variables() -> dict[str, str]:
    variables = dict(os.environ)
    variables.pop("OPENBLAS_CORETYPE", None)
    variables.pop("OPENBLAS_L2_SIZE", None)
    variables["PYTHONPATH"] = os.pathsep.join(map(str, [ROOT, BUILD / "python", BUILD / "models"]))
    return variables


def side_variables(side: str, threads: int) -> dict[str, str]:
    variables = common_variables()
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        # In Ricci's process NumPy only checks results, and its threads must not spin afterwards.
        variables[name] = "1" if side == "ricci" else str(threads)
    if side == "ricci":
        # First calls must compile, unless a table names a cache.
        return {"RICCI_CACHE_DIR": ""} | variables
    variables["GLIBC_TUNABLES"] = WARM_HEAP
    variables["JAX_PLATFORMS"] = "cpu"
    variables["TORCHINDUCTOR_CACHE_DIR"] = str(STATE / "inductor")
    variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    # conda-forge's PyTorch fails its own test for vector support unless SLEEF is loaded already.
    sleef = Path(sys.prefix) / "lib" / "libsleef.so"
    if side == "compile" and sleef.exists():
        variables["LD_PRELOAD"] = str(sleef)
    return variables

"""Finds or sets up the peers, and runs the benchmark in their Python."""

import os
import sys

from bench import environment

python = str(environment.peers_python())
os.execve(python, [python, "-m", "bench.main", *sys.argv[1:]], environment.common_variables())

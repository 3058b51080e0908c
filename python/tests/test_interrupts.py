"""Ctrl-C ends a call that would take hours, and leaves the library usable."""

import pytest

SCRIPT = """
import os, signal, threading
import ricci as rc
from ricci import rbm
# A job in the background of a shell starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
machine = rbm.RBM(rbm.Binary(rc.zeros(9)), rbm.Binary(rc.zeros(9)), rc.zeros((9, 9)))
x = rc.ones(10**6)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {}
except KeyboardInterrupt:
    print((x + x).sum().item())
"""


@pytest.mark.parametrize(
    "call",
    [
        "rbm.ais(machine, rc.random.key(0), 8, steps=10**9)",
        "rc.Formula('y[i] := tanh(x[i] - x[j])')(x=x)",
        "rc.Formula('y := tanh(x[i] - x[j])')(x=x)",
        "rc.Formula('(argmax) y := sin(i) (i in 0:10^13)')()",
        "rc.grad(lambda x: rc.Formula('y := tanh(x[i] - x[j])')(x=x))(x)",
        "rc.scan(lambda level, _: (rc.cos(level), None), x[0], None, 10**12)",
    ],
)
def test_a_long_call_ends(run_script, call):
    assert run_script(SCRIPT.format(call)) == "2000000.0"

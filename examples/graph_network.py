"""Labels the nodes of a graph with a graph attention network.

The nodes are images, and each is joined to its nearest. Only the training images have labels.
"""

from typing import Any

import numpy as np
from fashion import load, report

import ricci as rc
from ricci import nn

NEAREST = rc.Formula("""
    distance[i,j] := abs(x[i,p] - x[j,p])
    (argkmin) near[i,r] := distance[i,j] (r in 0:8)
""")
# The edges of node i are those from ptr[i] to ptr[i+1]. Edge e comes from node source[e].
ATTEND = rc.Formula("""
    own[i] := h[i,d] * a[0,d]; other[i] := h[i,d] * a[1,d]
    score[e] := tanh(own[i] + other[source[e]]) (e in ptr[i]:ptr[i+1])
    total[i] := exp(score[e]) (e in ptr[i]:ptr[i+1])
    y[i,d] := exp(score[e]) * h[source[e],d] |> _ / total[i] + h[i,d] (e in ptr[i]:ptr[i+1])
""")


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.linear = nn.Linear(inputs, outputs)
        self.a: Any = nn.Parameter(rc.zeros((2, outputs)))

    def forward(self, x: rc.Tensor, graph: dict[str, rc.Tensor]) -> rc.Tensor:
        return ATTEND(h=self.linear(x), a=self.a, **graph)


def graph_of(x: rc.Tensor) -> dict[str, rc.Tensor]:
    """Each edge goes both ways, so a typical image has far more of them than an odd one."""
    near = NEAREST(x=x).numpy()
    pairs = np.stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()], 1)
    node, source = np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0).T
    ptr = np.searchsorted(node, np.arange(len(near) + 1))
    return {"ptr": rc.asarray(ptr).to(x.device), "source": rc.asarray(source).to(x.device)}


train, test = load(__doc__, train=4_000, test=4_000)
known = len(train.labels)
x = rc.concatenate([train.images, test.images]).reshape(known + len(test.labels), -1)
graph = graph_of(x)
layers = nn.Sequential(Layer(x.shape[1], 64), Layer(64, 10)).to(x.device)
optimizer = rc.optim.AdamW(layers.parameters(), 0.005)


def scores() -> Any:
    return layers[1](rc.relu(layers[0](x, graph)), graph)


@rc.jit
def step() -> rc.Tensor:
    return optimizer.minimize(lambda: nn.functional.cross_entropy(scores()[:known], train.labels))


for _ in range(150):
    step()
report(scores()[known:].argmax(1), test.labels)

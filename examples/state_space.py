"""Classifies images with a selective state-space model, which reads them row by row."""

from typing import Any

from fashion import load, report

import ricci as rc
from ricci import nn

# Each of the d channels keeps k states. The input chooses how fast they fade (step), what they
# take in (B), and what they give out (C).
SCAN = rc.Formula("""
    h[b,t,d,k] := exp(-step[b,t,d] * exp(rate[d,k])) * h[b,pad(t-1),d,k] +
                  step[b,t,d] * x[b,t,d] * B[b,t,k]
    y[b,t,d] := h[b,t,d,k] * C[b,t,k] |> _ + x[b,t,d]
""")
WIDTH, STATES, BATCH = 64, 8, 64


class Block(nn.Module):
    def __init__(self) -> None:
        self.norm = nn.LayerNorm(WIDTH)
        self.x, self.gate, self.step, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.b, self.c = nn.Linear(WIDTH, STATES), nn.Linear(WIDTH, STATES)
        self.rate: Any = nn.Parameter(rc.linspace(-3, 1, STATES) + rc.zeros((WIDTH, 1)))

    def forward(self, given: rc.Tensor) -> Any:
        u = self.norm(given)
        x, step = rc.silu(self.x(u)), rc.softplus(self.step(u))
        y = SCAN(x=x, step=step, rate=self.rate, B=self.b(u), C=self.c(u))
        return given + self.out(y * rc.silu(self.gate(u)))


train, test = load(__doc__, train=60_000, test=10_000)
rows = nn.Linear(train.images.shape[2], WIDTH)
model = nn.Sequential(rows, Block(), Block(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 10))
optimizer = rc.optim.AdamW(model.to(train.images.device).parameters(), 0.003)


@rc.jit
def learn(images: rc.Tensor, labels: rc.Tensor) -> rc.Tensor:
    return optimizer.minimize(lambda: nn.functional.cross_entropy(model(images)[:, -1], labels))


# One pass over the images, or several if they are few.
for step in range(max(len(train.labels) // BATCH, 300)):
    first = step * BATCH % len(train.labels)
    learn(train.images[first : first + BATCH], train.labels[first : first + BATCH])
batches = [test.images[first : first + 500] for first in range(0, len(test.labels), 500)]
report(rc.concatenate([model(each)[:, -1].argmax(1) for each in batches]), test.labels)

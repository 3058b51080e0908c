"""ATen's fused attention on the CPU.

Its backward op is given each row's logsumexp. Ricci's own gradient could not take that, and would
run the forward pass again.
"""

from functools import cache
from typing import Any

import ricci as rc
from ricci import Tensor
from ricci.torch._aten.table import Site, lowers, require

# The queries `g` of a group share the key and value of head `h`.
_SCORES = "s[b,h,g,i,j] := q[b,h,g,i,d] * k[b,h,j,d] {seen} |> _ * scale {mask}"
_FORWARD = """
    (max) top[b,h,g,i] := s[b,h,g,i,j] {seen} |> where(_ == -inf, 0, _)
    p[b,h,g,i,j] := exp(s[b,h,g,i,j] - top[b,h,g,i]) {seen}
    share[b,h,g,i] := p[b,h,g,i,j] {seen} |> where(_ == 0, 1, 1 / _)
    o[b,h,g,i,e] := p[b,h,g,i,j] * v[b,h,j,e] {seen} |> _ * share[b,h,g,i]
"""
_BACKWARD = """
    p[b,h,g,i,j] := exp(s[b,h,g,i,j] - total[b,h,g,i]) {seen}
    level[b,h,g,i] := seed[b,h,g,i,e] * o[b,h,g,i,e]
    ds[b,h,g,i,j] := seed[b,h,g,i,e] * v[b,h,j,e] {seen} |> (_ - level[b,h,g,i]) * p[b,h,g,i,j]
    dq[b,h,g,i,d] := ds[b,h,g,i,j] * k[b,h,j,d] {seen} |> _ * scale
    dk[b,h,j,d] := ds[b,h,g,i,j] * q[b,h,g,i,d] {seen} |> _ * scale
    dv[b,h,j,e] := seed[b,h,g,i,e] * p[b,h,g,i,j] {seen}
"""
_OUTPUTS = {_FORWARD: ["o", "top", "share"], _BACKWARD: ["dq", "dk", "dv"]}


@cache
def _formula(text: str, is_causal: bool, mask: str) -> Any:
    filled = (_SCORES + text).format(seen="if j <= i" * is_causal, mask=mask)
    return rc.Formula(filled, outputs=_OUTPUTS[text])


def _run(
    text: str, k: Tensor, v: Tensor, is_causal: bool, mask: Any, scale: Any, **rows: Tensor
) -> Any:
    q = rows["q"]
    require(q.ndim == 4 and q.shape[0] == k.shape[0] == v.shape[0])
    given = {name: x.unflatten(1, (k.shape[1], -1)) for name, x in rows.items()}
    term = ""
    if mask is not None:
        given["mask"] = mask.broadcast_to(*q.shape[:3], k.shape[2]).unflatten(1, (k.shape[1], -1))
        term = "+ mask[b,h,g,i,j]"
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    return _formula(text, is_causal, term)(k=k, v=v, scale=scale, **given)


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def _forward(
    site: Site,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    attn_mask: Any = None,
    scale: Any = None,
) -> Any:
    require(dropout_p == 0)
    result, top, share = _run(_FORWARD, k, v, is_causal, attn_mask, scale, q=q)
    return result.flatten(1, 2), (top - rc.log(share)).flatten(1, 2)


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def _backward(
    site: Site, seed: Tensor, *args: Any, attn_mask: Any = None, scale: Any = None
) -> Any:
    q, k, v, result, total, dropout_p, is_causal = args
    require(dropout_p == 0)
    rows = {"q": q, "seed": seed, "o": result, "total": total}
    of_q, of_k, of_v = _run(_BACKWARD, k, v, is_causal, attn_mask, scale, **rows)
    return of_q.flatten(1, 2), of_k, of_v

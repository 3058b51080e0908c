"""The backend of `torch.compile`. It takes PyTorch's forward and backward graphs of ATen's ops."""

import logging
import operator
from collections import Counter
from functools import cache
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from ricci.torch._aten import LOWERINGS
from ricci.torch._nodes import can_lower, is_free, is_hollow
from ricci.torch._segment import Segment

_log = logging.getLogger("ricci.torch")


class _Rewriter:
    """Copies a graph, with one call in the place of each run of ops that Ricci has.

    Views and arithmetic on sizes belong to no run. Whichever side needs one computes it, so PyTorch
    gets true views of the tensors that cross over.
    """

    def __init__(self, source: GraphModule) -> None:
        self.graph = Graph()
        self.in_ricci = 0
        self.left_to_torch: Counter[str] = Counter()
        self._source = source
        self._copies: dict[Node, Node] = {}
        self._free: set[Node] = set()
        # By node: the segment that computes it, and the call of that.
        self._homes: dict[Node, tuple[Segment, Node]] = {}
        self._run: list[Node] = []

    def add(self, node: Node) -> None:
        if node.op in ("placeholder", "get_attr"):
            self._copies[node] = self.graph.node_copy(node)
        elif is_hollow(node):
            pass
        elif node.target is operator.getitem and node.args[0] not in self._free:
            self._add_item(node)
        elif is_free(node):
            self._free.add(node)
        elif node.op == "call_function" and can_lower(node):
            if node.target is torch.ops.aten.copy_.default:
                node.replace_all_uses_with(node.args[0])
            self._run.append(node)
            self.in_ricci += 1
        else:
            self._end_run()
            self._copy(node)
            if node.op != "output":
                self.left_to_torch[str(node.target)] += 1

    def _add_item(self, node: Node) -> None:
        whole = node.args[0]
        if whole in self._copies:
            self._copy(node)
        elif whole in self._homes:
            self._homes[node] = self._homes[whole]
            self._homes[node][0].add_item(node)
        else:
            self._run.append(node)

    def _copy(self, node: Node) -> Node:
        if node in self._copies:
            return self._copies[node]
        if node in self._homes:
            segment, call = self._homes[node]
            copy = self.graph.call_function(operator.getitem, (call, segment.place_of(node)))
        else:
            copy = self.graph.node_copy(node, self._copy)
        return self._copies.setdefault(node, copy)

    def _end_run(self) -> None:
        if self._run:
            segment = Segment(self._run, self._free)
            name = f"ricci_{len(self._homes)}"
            self._source.add_submodule(name, segment)
            call = self.graph.call_module(name, tuple(map(self._copy, segment.inputs)))
            self._homes |= dict.fromkeys(self._run, (segment, call))
            self._run = []


def _compile(source: GraphModule, examples: Any) -> Any:
    from functorch.compile import make_boxed_func

    rewriter = _Rewriter(source)
    for node in source.graph.nodes:
        rewriter.add(node)
    ours, others = rewriter.in_ricci, rewriter.left_to_torch
    _log.info("%d of %d ops run in Ricci", ours, ours + others.total())
    if others:
        _log.warning("Ricci leaves these ops to PyTorch: %s", ", ".join(sorted(others)))
    return make_boxed_func(GraphModule(source, rewriter.graph).forward)


@cache
def _decompositions() -> dict[Any, Any]:
    """PyTorch's own ways to write the ops that Ricci lacks in terms of simpler ones."""
    from torch._decomp import core_aten_decompositions

    table = core_aten_decompositions()
    return {op: rule for op, rule in table.items() if op.overloadpacket not in LOWERINGS}


def backend(graph: GraphModule, examples: list[Any]) -> Any:
    """What `torch.compile(model, backend="ricci")` calls."""
    from functorch.compile import min_cut_rematerialization_partition
    from torch._dynamo.backends.common import aot_autograd

    return aot_autograd(
        fw_compiler=_compile,
        decompositions=_decompositions(),
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )(graph, examples)

"""Run an exported graph, and note what each node gives and how far that can be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx import GraphModule, Interpreter, Node
from torch.utils._pytree import tree_map_only

from tosa_py.frontends.pytorch.arrays import tensors_in, to_numpy
from tosa_py.frontends.source import Rejected, Traced, largest

_HALVES = (torch.float16, torch.bfloat16)
_PLACE_ERROR = 1e-6


def kind_of(node: Node) -> str:
    return str(getattr(node.target, "overloadpacket", None) or node.target.__name__)


class Tracer(Interpreter):  # type: ignore[misc]
    def __init__(self, graph: GraphModule, found: dict[Node, list[Traced]]) -> None:
        super().__init__(graph)
        self._found, self.extra_traceback = found, False

    def run_node(self, node: Node) -> Any:
        result = super().run_node(node)
        if isinstance(result, GraphModule):  # such as the body of a `with torch.no_grad()`
            return Tracer(result, self._found).run
        if node.op == "call_function":
            kind, (arguments, keywords) = kind_of(node), self.fetch_args_kwargs_from_env(node)
            if reason := _undefined(kind, result, *arguments, **keywords):
                raise Rejected(f"{kind} {reason}")
            traced = _traced(kind, tensors_in(result), arguments)
            if any(each.dtype in _HALVES for each in tensors_in(result)):
                error = _own_error(node.target, arguments, keywords, tensors_in(result))
                traced = [each._replace(error=each.error + 2 * error) for each in traced]
            self._found[node] = traced
        return result


def _own_error(op: Any, arguments: Any, keywords: Any, results: list[Tensor]) -> float:
    """Some kernels round halves at each step, where the import computes in f32."""
    if not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return 0
    wide, named = tree_map_only(
        Tensor, lambda x: x.float() if x.dtype in _HALVES else x, (arguments, keywords)
    )
    error = 0.0
    for own, precise in zip(results, tensors_in(op(*wide, **named)), strict=True):
        if own.dtype in _HALVES and own.numel():
            rounded = precise.to(own.dtype)
            if ((own.isnan() != rounded.isnan()) | (own.isinf() != rounded.isinf())).any():
                raise Rejected(f"{op} overflows on its way")
            error = max(error, float((own.float() - precise.float()).abs().nan_to_num(0, 0).max()))
    return error


def _traced(kind: str, results: list[Tensor], arguments: Sequence[Any]) -> list[Traced]:
    arrays = [to_numpy(each) for each in results if not each.is_complex()]
    if kind.startswith("quantized_decomposed.quantize"):
        # An unsigned quantize is imported as a signed one.
        signed = [(each ^ 128).view(np.int8) for each in arrays if each.dtype == np.uint8]
        return [Traced(each, 1) for each in arrays + signed]
    if "fake_quant" in kind:
        return [Traced(each, float(torch.as_tensor(arguments[1]).max())) for each in arrays]
    if (
        "linear" in kind
        and kind.startswith("aten.upsample")
        and arguments[0].dtype != torch.float64
    ):
        # PyTorch finds the places to read in f32.
        x = to_numpy(arguments[0])
        return [Traced(each, error=_PLACE_ERROR * max(x.shape[2:]) * largest(x)) for each in arrays]
    return list(map(Traced, arrays))


def _undefined(kind: str, result: Any, *arguments: Any, **keywords: Any) -> str | None:
    """Why PyTorch could as well have given another result."""
    x: Any = arguments[0] if arguments else None
    if kind == "aten.topk":
        _, count, axis, is_largest = (*arguments, *(-1, True)[len(arguments) - 2 :])[:4]
        first = x.sort(stable=True, dim=axis, descending=is_largest).indices
        if x.dim() and not torch.equal(first.narrow(axis, 0, count), result[1]):
            return "chooses among equal elements"
    elif kind == "aten.bucketize" and (arguments[1][1:] < arguments[1][:-1]).any():
        return "gets boundaries that are not sorted"
    elif kind in ("aten.sinh", "aten.cosh") and result.isinf().any():
        return "overflows, which its vector code does too early"
    elif kind in ("aten.to", "aten._to_copy", "aten.type_as") and x.is_floating_point():
        is_integer = not result.is_floating_point() and result.dtype != torch.bool
        if is_integer and not (x.abs() < 2.0 ** (8 * max(result.itemsize, 4) - 1)).all():
            return "converts a number that is out of range"
    return None

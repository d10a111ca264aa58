"""Mend the common ops that Arm's converter lowers wrongly. The check finds any others."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from tosa_py.frontends.aten.dtypes import F32
from tosa_py.frontends.aten.tensors import Tensor
from tosa_py.frontends.source import node_index
from tosa_py.frontends.tflite.model import Model, Node
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import block_ops, blocks, erase_dead, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, integer_range, is_float, shape_of


def repair(function: Op, model: Model) -> None:
    """Each op must be located at its node's index."""
    nodes: dict[int | None, list[Op]] = defaultdict(list)
    for op in block_ops(blocks(function)[0]):
        if op.name.startswith("tosa."):
            nodes[node_index(position_of(op.location))].append(op)
    for index, node in enumerate(model.nodes):
        if node.kind in _REPAIRS and nodes[index]:
            _REPAIRS[node.kind](node, nodes[index])
    erase_dead(block_ops(blocks(function)[0]))


def _named(ops: Sequence[Op], name: str) -> list[Op]:
    return [op for op in ops if op.name == f"tosa.{name}"]


def _source(value: Value, name: str) -> Op | None:
    op = producer(value)
    return op if op is not None and op.name == f"tosa.{name}" else None


def _quantize(node: Node, ops: Sequence[Op]) -> None:
    """It narrows round(x / scale) + zero_point with a cast, which wraps where TFLite saturates."""
    for narrowing in _named(ops, "cast"):
        add = _source(narrowing.operands[0], "add")
        rounding = add and _source(add.operands[0], "cast")
        if add is None or rounding is None or not is_float(element_of(rounding.operands[0])):
            continue
        zero, ends = constant_array(add.operands[1]), integer_range(element_of(narrowing.result))
        if zero is not None and zero.size == 1 and ends:
            build = Builder(add)
            steps = build.clamp(rounding.operands[0], *(float(x - zero.item()) for x in ends))
            add.operands[0] = build.cast(steps, "i32")


def _gelu(node: Node, ops: Sequence[Op]) -> None:
    """It approximates erf(x / √2) by a tanh, also where the model does not ask for that."""
    for cube, tanh in zip(_named(ops, "pow"), _named(ops, "tanh"), strict=False):
        if not getattr(node.options, "approximate", False):
            build, x = Builder(tanh), cube.operands[0]
            factor = build.constant(np.full([1] * _rank(x), math.sqrt(0.5)), element_of(x))
            scaled = build.elementwise("tosa.mul", x, factor)
            tanh.result.replace_all_uses_with(build.elementwise("tosa.erf", scaled))


def _log_softmax(node: Node, ops: Sequence[Op]) -> None:
    """It does not take out the maximum, so an input of 100 gives NaN."""
    for exp, log in zip(_named(ops, "exp"), _named(ops, "log"), strict=False):
        build, x = Builder(log), exp.operands[0]
        x = build.elementwise("tosa.sub", x, build.reduce("tosa.reduce_max", x, _rank(x) - 1))
        total = build.reduce("tosa.reduce_sum", build.elementwise("tosa.exp", x), _rank(x) - 1)
        result = build.elementwise("tosa.sub", x, build.elementwise("tosa.log", total))
        log.result.replace_all_uses_with(result)


def _round(node: Node, ops: Sequence[Op]) -> None:
    """It takes floor(x + 0.5), so 2.5 gives 3 where TFLite gives 2."""
    for floor in _named(ops, "floor"):
        if (add := _source(floor.operands[0], "add")) and element_of(floor.result) == "f32":
            x = Tensor(Builder(floor), add.operands[0], F32)
            floor.result.replace_all_uses_with(x.rounded().value)


def _rank(value: Value) -> int:
    return len(shape_of(value) or ())


_REPAIRS: dict[str, Callable[[Node, Sequence[Op]], None]] = {
    "GELU": _gelu,
    "LOG_SOFTMAX": _log_softmax,
    "QUANTIZE": _quantize,
    "ROUND": _round,
}

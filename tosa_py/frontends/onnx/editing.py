"""Replace the nodes of an ONNX graph, one at a time, by others."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tosa_py.frontends.source import ModelError
from tosa_py.ir.constants import Array

Node: TypeAlias = onnx.NodeProto
#: Returns the value or values that replace a node's results, or None to keep the node.
Rule = Callable[["Editor", Node], str | list[str] | None]


def attributes(node: Node) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def input_of(node: Node, index: int) -> str:
    """Empty for an optional input that was left out."""
    return node.input[index] if index < len(node.input) else ""


def opset_of(model: onnx.ModelProto) -> int:
    return max((each.version for each in model.opset_import if not each.domain), default=0)


def captured(node: Node) -> list[str]:
    """The values that a node's subgraphs read from the graph around it."""
    found = []
    for graph in (each.g for each in node.attribute if each.HasField("g")):
        own = {"", *(each.name for each in (*graph.input, *graph.initializer))}
        own.update(name for inner in graph.node for name in inner.output)
        read = [name for inner in graph.node for name in (*inner.input, *captured(inner))]
        found += [x for x in (*read, *(each.name for each in graph.output)) if x not in own]
    return found


def subgraphs(nodes: Sequence[Node]) -> Iterator[onnx.GraphProto]:
    """At any depth, each before the graph around it."""
    for inner in (each.g for node in nodes for each in node.attribute if each.HasField("g")):
        yield from subgraphs(inner.node)
        yield inner


def live_nodes(nodes: Sequence[Node], graph: onnx.GraphProto) -> list[Node]:
    """Those that the graph's outputs depend on."""
    needed, live = {each.name for each in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input), captured(node))
            live.append(node)
    return live[::-1]


class Editor:
    """Builds a graph's new list of nodes. Each takes the name of the node that it stands for."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = graph = model.graph
        self.opset = opset_of(model)
        self._constants = {each.name: each for each in graph.initializer}
        described = (*graph.input, *graph.value_info, *graph.output)
        self._types = {each.name: each.type.tensor_type for each in described}
        taken = set(self._types)
        for each in (graph, *subgraphs(graph.node)):
            taken.update(tensor.name for tensor in each.initializer)
            taken.update(name for node in each.node for name in node.output)
        self._names = (x for n in itertools.count() if (x := f"tosa_py.{n}") not in taken)
        self._nodes: list[Node] = []
        self._current = ""

    def apply_in_branches_too(self, rules: Mapping[str, Rule]) -> None:
        """For rules that ask for no shape, type or constant."""
        for graph in [*subgraphs(self._graph.node), self._graph]:
            self._graph = graph
            self.apply(rules)

    def apply(self, rules: Mapping[str, Rule]) -> None:
        """Apply to each node the rule for its kind, and drop what nothing reads."""
        self._nodes = []
        for node in self._graph.node:
            self._current = node.name
            rule = rules.get(node.op_type)
            value = rule(self, node) if rule else None
            if value is None:
                self._nodes.append(node)
                continue
            values = [value] if isinstance(value, str) else value
            for new, old in zip(values, node.output, strict=False):
                if old:
                    self._nodes.append(helper.make_node("Identity", [new], [old], node.name))
        live = live_nodes(self._nodes, self._graph)
        del self._graph.node[:]
        self._graph.node.extend(live)
        read = {name for node in live for name in (*node.input, *captured(node))}
        read.update(each.name for each in self._graph.output)
        for index, each in reversed(list(enumerate(self._graph.initializer))):
            if each.name not in read:
                del self._graph.initializer[index]

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add a node, and return its result. An array stands for a constant."""
        names = [each if isinstance(each, str) else self.stored(each) for each in inputs]
        result = next(self._names)
        self._nodes.append(helper.make_node(kind, names, [result], self._current, **attributes))
        return result

    def own_op(
        self, kind: str, inputs: Sequence[str | Array], shape: Sequence[int], element: int
    ) -> str:
        """An op that tosa-py converts itself. ONNX does not know it, so it declares its type."""
        result = self.op(kind, *inputs)
        self._graph.value_info.append(helper.make_tensor_value_info(result, element, shape))
        return result

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        return self.op("Reshape", value, np.array(shape, np.int64))

    def slice(self, value: str, axis: int, start: int, end: int) -> str:
        return self.op("Slice", value, *np.array([[start], [end], [axis]], np.int64))

    def cast(self, value: str, element: int) -> str:
        """Unlike other new values, the result knows its element type."""
        result = self.op("Cast", value, to=element)
        self._types[result] = onnx.TypeProto.Tensor(elem_type=element)
        return result

    def widened(self, name: str) -> str:
        """In f32, if the value is a narrower float, whose squares and sums would overflow."""
        return self.cast(name, onnx.TensorProto.FLOAT) if self.dtype(name).itemsize < 4 else name

    def like(self, name: str, numbers: Any) -> Array:
        """The numbers, in the type of a value."""
        return np.asarray(numbers).astype(self.dtype(name))

    def stored(self, array: Array) -> str:
        tensor = numpy_helper.from_array(np.asarray(array), next(self._names))
        self._graph.initializer.append(tensor)
        return tensor.name

    def is_constant(self, name: str) -> bool:
        return name in self._constants

    def constant(self, name: str) -> Array:
        if name not in self._constants:
            raise ModelError(f"'{name}' must be a constant, but is computed", self._current)
        return numpy_helper.to_array(self._constants[name])

    def shape(self, name: str) -> tuple[int, ...]:
        if name in self._constants:
            return tuple(self._constants[name].dims)
        return tuple(dim.dim_value for dim in self._types[name].shape.dim)

    def dtype(self, name: str) -> np.dtype[Any]:
        return helper.tensor_dtype_to_np_dtype(self.element(name))

    def element(self, name: str) -> int:
        known = self._constants.get(name)
        return self._types[name].elem_type if known is None else known.data_type

"""An If whose condition depends on the data: compute both branches, and select."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import onnx
import onnx_ir

from tosa_py.frontends.onnx.editing import Editor
from tosa_py.frontends.source import ModelError

_BRANCHES = ("then_branch", "else_branch")
#: Marks a `Where` that stands for an If.
_SELECTS = "tosa_py.selects"


def ifs(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    return [node for node in graph.node if node.op_type == "If" and not node.domain]


def pinned(model: onnx.ModelProto, conditions: Mapping[str, bool]) -> onnx.ModelProto:
    """A copy in which the Ifs of these names have constant conditions."""
    found = onnx.ModelProto()
    found.CopyFrom(model)
    edit = Editor(found)
    for node in ifs(found.graph):
        if node.name in conditions:
            node.input[0] = edit.stored(np.array(conditions[node.name]))
    return found


def without_branches(model: onnx.ModelProto) -> onnx.ModelProto:
    """An If inside a branch stays."""
    editable = onnx_ir.from_proto(model)
    graph, names = editable.graph, _fresh_names(editable)
    for node in [each for each in graph if each.op_type == "If" and not each.domain]:
        branches = [node.attributes[each].as_graph() for each in _BRANCHES]
        sides = [_hoisted(each, node, names) for each in branches]
        scalar = onnx_ir.node("Squeeze", node.inputs, name=node.name)
        selects = [
            onnx_ir.node("Where", [scalar.outputs[0], *pair], name=node.name, doc_string=_SELECTS)
            for pair in zip(*sides, strict=True)
        ]
        for each in (scalar, *selects):
            each.outputs[0].name = next(names)
        results = [each.outputs[0] for each in selects]
        onnx_ir.convenience.replace_nodes_and_values(
            graph, node, [node], [scalar, *selects], node.outputs, results
        )
    return onnx_ir.to_proto(editable)


def refuse_unequal_branches(graph: onnx.GraphProto) -> None:
    """A `Where` would broadcast them."""
    shapes = {each.name: list(each.dims) for each in graph.initializer}
    for each in (*graph.input, *graph.value_info, *graph.output):
        if each.type.tensor_type.HasField("shape"):
            shapes[each.name] = [dim.dim_value for dim in each.type.tensor_type.shape.dim]
    for node in graph.node:
        if node.doc_string == _SELECTS:
            one, other = map(shapes.get, node.input[1:])
            if one != other and one is not None and other is not None:
                raise ModelError(
                    f"the branches of this If give the shapes {one} and {other}, and TOSA needs "
                    "fixed shapes; export the model with one branch",
                    node.name,
                )


def _fresh_names(model: onnx_ir.Model) -> Iterator[str]:
    taken = set(onnx_ir.convenience.create_value_mapping(model.graph))
    return (x for n in itertools.count() if (x := f"tosa_py.branch.{n}") not in taken)


def _hoisted(
    branch: onnx_ir.Graph, owner: onnx_ir.Node, names: Iterator[str]
) -> list[onnx_ir.Value]:
    """Move a branch in front of its If, and return its results."""
    results, nodes, weights = list(branch.outputs), list(branch), list(branch.initializers.values())
    branch.outputs.clear()
    branch.initializers.clear()
    branch.remove(nodes)
    for value in (*weights, *(each for node in nodes for each in node.outputs if each.name)):
        value.name, value.shape = next(names), None
    for node in nodes:
        node.name = owner.name
    for value in weights:
        owner.graph.register_initializer(value)
    owner.graph.insert_before(owner, nodes)
    return results

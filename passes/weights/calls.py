"""Who calls whom, and whose signature cannot change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import functions, operands, replace_op, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import enclosing_module, references, symbol_name


@dataclass(eq=False)
class Function:
    """A node of the call graph. Ops are no keys here: their hash changes with their signature."""

    op: Op
    #: Each `func.call` of it, and the function in whose body, outside any region, that stands.
    calls: list[tuple[Op, Function | None]] = field(default_factory=list)
    #: Why its signature cannot change.
    fixed: str | None = None


def call_graph(module: Op) -> list[Function]:
    """Every function with a body, in source order."""
    nodes: dict[Op | None, Function] = {op: Function(op) for op in functions(module)}
    named: dict[str, dict[Op | None, Function]] = {}
    for node in nodes.values():
        if node.op.name == "func.func":
            named.setdefault(symbol_name(node.op), {})[enclosing_module(node.op)] = node
        else:
            node.fixed = f"the signature of a {node.op.name} cannot be changed"
    for name, mentions in references(module).items():
        namesakes, other = named.get(name, {}), None
        for op in dict.fromkeys(mentions):
            callee: Any = op.attributes["callee"] if op.name == "func.call" else None
            if callee is None or callee.value != name:
                other = op.name
            elif called := namesakes.get(enclosing_module(op)):
                called.calls.append((op, nodes.get(op.parent)))
        for node in namesakes.values() if other else ():
            node.fixed = f"{other} refers to @{name}, so its signature cannot change"
    return list(nodes.values())


def fix_callees(graph: list[Function]) -> None:
    """Also fix each function with a caller that could not hand it more arguments."""
    callees: dict[Function | None, list[Function]] = {}
    pending = []
    for function in graph:
        for _, caller in function.calls:
            callees.setdefault(caller, []).append(function)
            if caller is None or caller.fixed:
                pending.append(function)
    while pending:
        function = pending.pop()
        if not function.fixed:
            function.fixed = (
                f"@{symbol_name(function.op)} is called from a region, or from a function whose "
                "signature cannot change"
            )
            pending += callees.get(function, [])


def change_operands(call: Op, kept: Sequence[int], added: Sequence[Value]) -> None:
    """Replace the call by one with the operands at `kept`, and then `added`."""
    builder, old = Builder(call), operands(call)
    attributes: dict[str, Any] = attributes_of(call)
    if "arg_attrs" in attributes:
        each = list(attributes["arg_attrs"])
        each = [each[index] for index in kept if index < len(each)]
        each += [builder.ir.DictAttr.get({}, call.context)] * len(added)
        attributes["arg_attrs"] = builder.ir.ArrayAttr.get(each, call.context)
    types = [value.type for value in results(call)]
    new = builder.create(call.name, [*(old[index] for index in kept), *added], types, attributes)
    replace_op(call, *results(new))

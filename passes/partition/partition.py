"""`--tosa-partition`: move what a target runs into functions of their own."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from tosa_py.errors import TosaPyError
from tosa_py.ir import signature
from tosa_py.ir.attributes import make_attribute, scalar_attr
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import (
    block_ops,
    blocks,
    erase_dead,
    functions,
    operands,
    read_by,
    results,
    walk,
)
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.outlining import call, copy_ops, new_function, reads_from_outside, set_returned
from tosa_py.legality import final_obstacles
from tosa_py.passes.partition.planning import Plan, plan_block
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target, load_target


@dataclass(frozen=True)
class Partition(Pass):
    """Move the ops that a target runs into functions of their own, and leave the rest.

    The original function keeps its signature and the ops that the target cannot run, and calls the
    new functions, the pieces. There are as few pieces as the order of the ops allows. Each has its
    own copy of the constants that it reads. A piece of `@main` is private, is named
    `@main_device_0` and so on, and has the attribute `tosa_py.device`; `@main` gets `tosa_py.host`.
    `--emit-tosa --function=NAME` writes one piece. A remark says why each op stays on the host.
    """

    name = "tosa-partition"
    needs_module = True
    statistics: ClassVar[dict[str, str]] = {
        "device-functions": "Pieces that were moved",
        "device-ops": "Ops in them, without constants",
        "host-ops": "Ops that stay, without constants",
    }

    target: str = option("", "The name of a target, or the path of a target file.")

    def expand(self) -> None:
        if not self.target:
            raise TosaPyError(f'{self.name} needs a target, such as "target=ethos-u55"')
        load_target(self.target)

    def apply(self, root: Op, report: Report) -> None:
        target = load_target(self.target)
        taken = {scalar_attr(op, "sym_name") for op in walk(root) if "sym_name" in op.attributes}
        for function in functions(root):
            if function.name != "func.func" or signature.DEVICE in function.attributes:
                continue
            own = signature.symbol_name(function)
            names = (name for n in itertools.count() if (name := f"{own}_device_{n}") not in taken)
            _partition(function, target, names, report)


def _partition(function: Op, target: Target, names: Iterator[str], report: Report) -> None:
    if len(blocks(function)) != 1:
        report.warning(function, "this function has several blocks, so it is not partitioned")
        return
    erase_dead(walk(function))
    (block,) = blocks(function)
    plan, exit_ = plan_block(block, target), block_ops(block)[-1]
    by_turn: dict[int, list[int]] = {}
    for index, turn in enumerate(plan.turns):
        if turn is not None:
            by_turn.setdefault(turn, []).append(index)
    on_host = [plan.ops[i] for turn in by_turn if not turn % 2 for i in by_turn[turn]]
    on_host = [op for op in on_host if len(op.operands) and op.name != "func.call"]
    report.count("host-ops", len(on_host))
    for op in on_host if report.wants_remarks else ():
        for obstacle in itertools.islice(final_obstacles(op, target), 1):
            report.remark(op, f"the host runs {obstacle.describe(op.name)}")
    calls = any(op.name == "func.call" for op in plan.ops)
    if on_host and not calls and not any(turn % 2 for turn in by_turn):
        report.warning(
            function, f"{target.name} runs nothing of this function, so all of it stays on the host"
        )
    pieces, crossing = [], _crossing(plan, exit_)
    for turn in sorted(by_turn):
        if turn % 2:
            pieces.append(_outline(function, plan, by_turn[turn], crossing, next(names), target))
            report.count("device-functions")
            report.count("device-ops", len(by_turn[turn]))
        elif len(by_turn) > 1:
            for index in by_turn[turn]:
                plan.ops[index].move_before(exit_)
    for index, turn in reversed(list(enumerate(plan.turns))):
        if turn is not None and turn % 2:
            plan.ops[index].erase()
    erase_dead(block_ops(block))
    for piece in reversed(pieces):
        piece.move_after(function)
    function.attributes[signature.HOST] = ir_of(function).UnitAttr.get(function.context)


def _crossing(plan: Plan, exit_: Op) -> set[Value]:
    """The values that are read after the turn that defines them."""
    pairs = list(zip(plan.ops, plan.turns, strict=True))
    made_in = {value: turn for op, turn in pairs for value in results(op)}
    read_later = (
        value for op, turn in pairs for value in read_by(op) if made_in.get(value) != turn
    )
    return {*read_later, *operands(exit_)}


def _outline(
    function: Op, plan: Plan, members: list[int], crossing: set[Value], name: str, target: Target
) -> Op:
    """Copy these ops to a new function, and call it before the return. The originals are dead."""
    exit_ = block_ops(blocks(function)[0])[-1]
    needed, pending = set(members), [*members]
    for index in pending:
        constants = {each for each in plan.sources[index] if plan.turns[each] is None} - needed
        needed |= constants
        pending += constants
    ops = [plan.ops[index] for index in sorted(needed)]
    inputs = list(reads_from_outside(ops))
    outputs = [
        value for index in members for value in results(plan.ops[index]) if value in crossing
    ]

    location, types = plan.ops[members[0]].location, [value.type for value in outputs]
    piece, body = new_function(Builder(function, location), name, [each.type for each in inputs])
    for key, text in (("sym_visibility", "private"), (signature.DEVICE, target.name)):
        piece.attributes[key] = make_attribute(text, function.context)
    copies = dict(zip(inputs, body.arguments, strict=True))
    copy_ops(ops, body, copies)
    set_returned(piece, [copies[value] for value in outputs])
    called = call(Builder(exit_, location), name, inputs, types)
    for old, new in zip(outputs, results(called), strict=True):
        old.replace_all_uses_with(new)
    return piece
